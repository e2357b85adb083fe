#!/usr/bin/env python3
"""Writes a krew manifest (logtriage.yaml) and a Homebrew formula (logtriage.rb) beside a release's SHA256SUMS."""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

ARCHIVE = re.compile(r"(\w+)  (logtriage-(\S+)-(x86_64|aarch64)-\w+-(linux|darwin|windows)\S*\.(?:tar\.gz|zip))")
SUMMARY = "Name the root cause of what is broken in a cluster"


@dataclass
class Archive:
    sha256: str
    url: str
    version: str
    is_arm: bool
    system: str


def archives(checksums: str, repository: str) -> list[Archive]:
    return [
        Archive(sha256, f"{repository}/releases/download/v{version}/{name}", version, processor == "aarch64", system)
        for sha256, name, version, processor, system in ARCHIVE.findall(checksums)
    ]


def krew(found: list[Archive], repository: str) -> str:
    def platform(archive: Archive) -> dict[str, object]:
        return {
            "selector": {"matchLabels": {"os": archive.system, "arch": "arm64" if archive.is_arm else "amd64"}},
            "uri": archive.url,
            "sha256": archive.sha256,
            "files": [{"from": "logtriage/bin/*", "to": "."}, {"from": "logtriage/share/doc/logtriage/*", "to": "."}],
            "bin": "logtriage.exe" if archive.system == "windows" else "logtriage",
        }

    spec = {
        "version": f"v{found[0].version}",
        "homepage": repository,
        "shortDescription": SUMMARY,
        "description": "Reads objects, events and logs with your own kubectl, and reports incidents with their fix.",
        "platforms": [platform(archive) for archive in found],
    }
    plugin = {"apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin"}
    # JSON is YAML, and needs no library.
    return json.dumps({**plugin, "metadata": {"name": "logtriage"}, "spec": spec}, indent=2) + "\n"


def homebrew(found: list[Archive], repository: str) -> str:
    downloads = ""
    for system, block in (("darwin", "on_macos"), ("linux", "on_linux")):
        of_system = "".join(
            f'    {"on_arm" if archive.is_arm else "on_intel"} do\n'
            f'      url "{archive.url}"\n      sha256 "{archive.sha256}"\n    end\n'
            for archive in found
            if archive.system == system
        )
        downloads += f"\n  {block} do\n{of_system}  end\n" if of_system else ""
    return f"""class Logtriage < Formula
  desc "{SUMMARY}"
  homepage "{repository}"
  version "{found[0].version}"
  license any_of: ["MIT", "Apache-2.0"]
{downloads}
  def install
    bin.install "bin/logtriage"
    bin.install_symlink "logtriage" => "kubectl-logtriage"
    man1.install "share/man/man1/logtriage.1"
    doc.install Dir["share/doc/logtriage/*"]
    generate_completions_from_executable(bin/"logtriage", "completions")
  end

  test do
    assert_match "unknown-flag", pipe_output(bin/"logtriage", "flag provided but not defined: -port\\n", 1)
  end
end
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checksums", type=Path, help="the SHA256SUMS of all the release's files")
    parser.add_argument("repository", help="the https address of the repository that holds the release")
    args = parser.parse_args()
    repository = args.repository.rstrip("/")
    if not re.fullmatch(r"https://[\w.-]+(/[\w.-]+)+", repository):
        sys.exit(f"{repository} is not the https address of a repository")
    found = archives(args.checksums.read_text(encoding="utf-8"), repository)
    if not found:
        sys.exit(f"{args.checksums} lists no archive of logtriage")
    args.checksums.with_name("logtriage.yaml").write_text(krew(found, repository), encoding="utf-8")
    args.checksums.with_name("logtriage.rb").write_text(homebrew(found, repository), encoding="utf-8")


if __name__ == "__main__":
    main()
