#!/usr/bin/env python3
"""Builds the release files for this machine: an archive, a wheel, on Linux a .deb, and their checksums.

It needs cargo, the Python package `wheel`, and on Linux dpkg-deb.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMPLETIONS = {
    "bash": "bash-completion/completions/logtriage",
    "zsh": "zsh/vendor-completions/_logtriage",
    "fish": "fish/vendor_completions.d/logtriage.fish",
}
LICENCE_NAMES = ("license", "licence", "copying", "notice", "unlicense")


@dataclass
class Release:
    target: str
    binary: Path
    package: dict[str, Any]
    out: Path

    @property
    def version(self) -> str:
        return str(self.package["version"])

    @property
    def processor(self) -> str:
        return self.target.split("-")[0]


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def build(target: str, target_directory: Path) -> Path:
    environment = dict(os.environ)
    if "darwin" not in target:
        # With the C library linked in, one file runs on any Linux, and on Windows without a redistributable.
        environment["RUSTFLAGS"] = environment.get("RUSTFLAGS", "") + " -C target-feature=+crt-static"
    command = ["cargo", "build", "--locked", "--profile", "dist", "--target", target]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return target_directory / target / "dist" / ("logtriage.exe" if "windows" in target else "logtriage")


def third_party_licences(metadata: dict[str, Any]) -> str:
    """The licence files of the crates that are linked in, and of the C libraries inside them."""
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    linked: set[str] = set()
    waiting = [metadata["resolve"]["root"]]
    while waiting:
        for dependency in nodes[waiting.pop()]["deps"]:
            if dependency["pkg"] not in linked and any(use["kind"] is None for use in dependency["dep_kinds"]):
                linked.add(dependency["pkg"])
                waiting.append(dependency["pkg"])
    parts = []
    for crate in (crate for crate in metadata["packages"] if crate["id"] in linked):
        parts.append(f"==== {crate['name']} {crate['version']} ({crate['license']})")
        files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
        licences = (file for file in files if file.is_file() and file.name.lower().startswith(LICENCE_NAMES))
        parts.extend(file.read_text(encoding="utf-8", errors="replace") for file in licences)
    return "\n\n".join(parts)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def lay_out(release: Release, metadata: dict[str, Any], prefix: Path) -> None:
    """Fills a folder as /usr would be filled. Every kind of package holds this tree."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(release.binary, prefix / "bin" / f"logtriage{release.binary.suffix}")
    write(prefix / "share/man/man1/logtriage.1", output(release.binary, "man"))
    for shell, path in COMPLETIONS.items():
        write(prefix / "share" / path, output(release.binary, "completions", shell))
    docs = prefix / "share/doc/logtriage"
    write(docs / "THIRD-PARTY-LICENSES", third_party_licences(metadata))
    for name in ("README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"):
        shutil.copy(ROOT / name, docs)


def archive(release: Release, prefix: Path) -> None:
    name = release.out / f"logtriage-{release.version}-{release.target}"
    kind = "zip" if "windows" in release.target else "gztar"
    shutil.make_archive(str(name), kind, prefix.parent, prefix.name)


def deb(release: Release, prefix: Path, scratch: Path) -> None:
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[release.processor]
    shutil.copytree(prefix, scratch / "usr")
    (scratch / "usr/bin/kubectl-logtriage").symlink_to("logtriage")
    control = {
        "Package": "logtriage",
        "Version": release.version,
        "Architecture": architecture,
        "Maintainer": "The logtriage maintainers",
        "Section": "admin",
        "Priority": "optional",
        "Description": release.package["description"],
    }
    write(scratch / "DEBIAN/control", "".join(f"{field}: {value}\n" for field, value in control.items()))
    name = release.out / f"logtriage_{release.version}_{architecture}.deb"
    output("dpkg-deb", "--root-owner-group", "-Zxz", "--build", scratch, name)


def wheel_platforms(release: Release) -> list[str]:
    is_arm = release.processor == "aarch64"
    if "darwin" in release.target:
        return ["macosx_11_0_arm64" if is_arm else "macosx_10_12_x86_64"]
    if "windows" in release.target:
        return ["win_arm64" if is_arm else "win_amd64"]
    return [f"{libc}_{release.processor}" for libc in ("manylinux_2_17", "musllinux_1_1")]


def wheel(release: Release, prefix: Path, scratch: Path) -> None:
    stem = f"logtriage-{release.version}"
    shutil.copytree(prefix / "bin", scratch / f"{stem}.data/scripts")
    shutil.copytree(prefix / "share/man", scratch / f"{stem}.data/data/share/man")
    info = scratch / f"{stem}.dist-info"
    shutil.copytree(prefix / "share/doc/logtriage", info / "licenses", ignore=shutil.ignore_patterns("*.md"))
    fields = [
        "Metadata-Version: 2.4",
        "Name: logtriage",
        f"Version: {release.version}",
        f"Summary: {release.package['description']}",
        f"License-Expression: {release.package['license']}",
        *(f"License-File: {file.name}" for file in sorted((info / "licenses").iterdir())),
        "Description-Content-Type: text/markdown",
    ]
    write(info / "METADATA", "\n".join(fields) + "\n\n" + (ROOT / "README.md").read_text(encoding="utf-8"))
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in wheel_platforms(release))
    write(info / "WHEEL", f"Wheel-Version: 1.0\nGenerator: logtriage\nRoot-Is-Purelib: false\n{tags}")
    output(sys.executable, "-m", "wheel", "pack", scratch, "--dest-dir", release.out)


def write_checksums(out: Path) -> None:
    files = sorted(file for file in out.iterdir() if file.name.startswith("logtriage"))
    write(out / "SHA256SUMS", "".join(f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.name}\n" for f in files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="a Rust target whose binaries run on this machine (default: rustc's own)")
    parser.add_argument("--binary", type=Path, help="package this binary instead of building one")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    args = parser.parse_args()

    target = args.target or output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    package = next(crate for crate in metadata["packages"] if crate["id"] == metadata["resolve"]["root"])
    binary = args.binary.resolve() if args.binary else build(target, Path(metadata["target_directory"]))
    release = Release(target, binary, package, args.out.resolve())
    release.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "logtriage")
        lay_out(release, metadata, prefix)
        archive(release, prefix)
        wheel(release, prefix, Path(folder, "wheel"))
        if "linux" in target:
            deb(release, prefix, Path(folder, "deb"))
    write_checksums(release.out)
    print((release.out / "SHA256SUMS").read_text(encoding="utf-8"), end="")


if __name__ == "__main__":
    main()
