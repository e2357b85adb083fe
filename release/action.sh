#!/usr/bin/env bash
# The body of action.yml, which explains the variables.
set -euo pipefail

if ! hash logtriage 2>/dev/null; then
    case $RUNNER_ARCH in ARM64) processor=aarch64 ;; *) processor=x86_64 ;; esac
    case $RUNNER_OS in macOS) system=darwin ;; Windows) system=windows ;; *) system=linux ;; esac
    folder=$(mktemp -d)
    (
        cd "$folder"
        gh release download ${RELEASE:+"$RELEASE"} --repo "$REPOSITORY" --pattern SHA256SUMS \
            --pattern "logtriage-*-$processor-*$system*.tar.gz" --pattern "logtriage-*-$processor-*$system*.zip"
        archive=$(echo logtriage-*)
        grep -F "$(openssl dgst -sha256 -r "$archive" | cut -d' ' -f1)  $archive" SHA256SUMS
        if [[ $archive == *.zip ]]; then unzip -q "$archive"; else tar -xzf "$archive"; fi
    )
    PATH=$folder/logtriage/bin:$PATH
fi

arguments=(--output markdown)
if [[ -n $PATHS ]]; then
    arguments+=(--)
    while IFS= read -r path; do [[ -z $path ]] || arguments+=("$path"); done <<<"$PATHS"
elif [[ -n $NAMESPACE ]]; then
    arguments=(cluster --namespace "$NAMESPACE" "${arguments[@]}")
else
    arguments=(cluster --all-namespaces "${arguments[@]}")
fi

code=0
logtriage "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY" || code=$?
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
# The job has failed already, so only the lack of a report is this step's own failure.
[[ $code == [013] ]]
