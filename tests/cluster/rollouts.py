"""Makes bad rollouts on a real control plane, and checks that logtriage says what changed and that its undo works.

`run` calls this with the path of logtriage, and with a controller manager running. There is no kubelet, so each pod's
status is written here.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

NAMESPACE = "harbour"
OLD_SECRET, NEW_SECRET = "marigold", "snapdragon"
CONTAINER = {
    "name": "app",
    "image": "registry.example.com/harbour/app:1.4.0",
    "env": [{"name": "MODE", "value": "live"}, {"name": "DB_PASSWORD", "value": OLD_SECRET}],
    "resources": {"limits": {"memory": "2Gi"}},
    "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
}
CRASHING = {"waiting": {"reason": "CrashLoopBackOff"}}


@dataclass
class Case:
    kind: str
    name: str
    patch: dict[str, Any]
    state: dict[str, Any]
    # Field, old value and new value.
    changes: list[list[str]]
    last_reason: str | None = None


NEW_IMAGE = "registry.example.com/harbour/app:1.5.0"
IMAGE_CHANGE = [["image", str(CONTAINER["image"]), NEW_IMAGE]]
CASES = [
    Case("deployment", "image", {"image": NEW_IMAGE}, {"waiting": {"reason": "ImagePullBackOff"}}, IMAGE_CHANGE),
    Case(
        "deployment",
        "variable",
        {"env": [{"name": "MODE", "value": "lvie"}, {"name": "DB_PASSWORD", "value": NEW_SECRET}]},
        CRASHING,
        [["variable DB_PASSWORD", "[REDACTED]", "[REDACTED]"], ["variable MODE", "live", "lvie"]],
        "Error",
    ),
    Case(
        "deployment",
        "limit",
        {"resources": {"limits": {"memory": "200Mi"}}},
        CRASHING,
        [["memory limit", "2Gi", "200Mi"]],
        "OOMKilled",
    ),
    Case(
        "deployment",
        "probe",
        {"readinessProbe": {"httpGet": {"path": "/healthz"}}},
        {"running": {}},
        [["readiness probe", "httpGet.path=/ready", "httpGet.path=/healthz"]],
    ),
    Case("statefulset", "ledger", {"image": NEW_IMAGE}, CRASHING, IMAGE_CHANGE, "Error"),
]


def run(*command: str, given: Any = None, exits: int = 0) -> str:
    done = subprocess.run(command, input=json.dumps(given), text=True, capture_output=True, check=False)
    if done.returncode != exits:
        sys.exit(f"FAILED: {shlex.join(command)} exited {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def kubectl(*arguments: str, given: Any = None) -> str:
    return run("kubectl", f"--namespace={NAMESPACE}", *arguments, given=given)


def items(kinds: str) -> list[Any]:
    return list(json.loads(kubectl("get", kinds, "--output=json"))["items"])


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 90
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: timed out until {what}\n{kubectl('get', 'all')}")
        time.sleep(0.3)


def manifest(case: Case) -> dict[str, Any]:
    labels = {"app": case.name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [CONTAINER]}}
    return {
        "apiVersion": "apps/v1",
        "kind": {"deployment": "Deployment", "statefulset": "StatefulSet"}[case.kind],
        "metadata": {"name": case.name},
        "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template},
    }


def is_good(pod_or_template: Any) -> bool:
    container = pod_or_template["spec"]["containers"][0]
    return (
        all(container[key] == CONTAINER[key] for key in ("image", "env"))
        and container["resources"]["limits"] == {"memory": "2Gi"}
        and container["readinessProbe"]["httpGet"]["path"] == "/ready"
    )


def act_as_kubelet() -> list[Any]:
    """Makes each new pod ready, or broken if it has its case's change. Returns the pods as they were found."""
    pods = items("pods")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for pod in pods:
        if pod["status"].get("containerStatuses"):
            continue
        case = next(case for case in CASES if case.name == pod["metadata"]["labels"]["app"])
        good = is_good(pod)
        container = {"name": "app", "ready": good, "state": {"running": {}} if good else case.state}
        if case.last_reason and not good:
            ended = {"reason": case.last_reason, "exitCode": 137 if case.last_reason == "OOMKilled" else 1}
            container |= {"restartCount": 4, "lastState": {"terminated": ended | {"finishedAt": now}}}
        ready = {"type": "Ready", "status": str(good), "lastTransitionTime": now}
        status = {"status": {"phase": "Running", "conditions": [ready], "containerStatuses": [container]}}
        kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", f"--patch={json.dumps(status)}")
    return pods


def all_are_well() -> bool:
    pods = act_as_kubelet()
    workloads = items("deployments,statefulsets")
    counts = [each["status"].get(key) for each in workloads for key in ("replicas", "readyReplicas", "updatedReplicas")]
    return set(counts) == {2} and all(map(is_good, pods + [each["spec"]["template"] for each in workloads]))


def all_are_broken() -> bool:
    return sum(not is_good(pod) and "containerStatuses" in pod["status"] for pod in act_as_kubelet()) == len(CASES)


def incidents_of(report_text: str, source: str) -> dict[str, Any]:
    """Checks the rollout of each case, and returns the incidents by workload."""
    if OLD_SECRET in report_text or NEW_SECRET in report_text:
        sys.exit(f"FAILED: {source} shows a secret")
    incidents = json.loads(report_text)["incidents"]
    blamed = {each["rollout"]["workload"]["name"]: each for each in incidents if each["rollout"]}
    for case in CASES:
        rollout = blamed.get(case.name, {}).get("rollout", {})
        changes = [[change["field"], change["old"], change["new"]] for change in rollout.get("changes", [])]
        found = (changes, rollout.get("revision"), rollout.get("previous_revision"), bool(rollout.get("old_pods_ready")))
        if found != (case.changes, 2, 1, True):
            sys.exit(f"FAILED: {case.name} in {source}: found {found} in\n{json.dumps(incidents, indent=1)}")
    print(f"ok: bad rollouts, in {source}")
    return blamed


def main(logtriage: str) -> None:
    kubectl("create", "namespace", NAMESPACE)
    kubectl("apply", "--filename=-", given={"apiVersion": "v1", "kind": "List", "items": list(map(manifest, CASES))})
    wait_until("the first revisions are ready", all_are_well)
    for case in CASES:
        patch = {"spec": {"template": {"spec": {"containers": [{"name": "app"} | case.patch]}}}}
        kubectl("patch", case.kind, case.name, f"--patch={json.dumps(patch)}")
    wait_until("the second revisions fail", all_are_broken)

    collect = (logtriage, "cluster", f"--namespace={NAMESPACE}", "--output=json")
    blamed = incidents_of(run(*collect, "--save=harbour.tar.gz", exits=1), "the live cluster")
    incidents_of(run(logtriage, "harbour.tar.gz", "--output=json", exits=1), "its saved file")
    with open("harbour.yaml", "w", encoding="utf-8") as dump:
        dump.write(kubectl("get", "all,controllerrevisions", "--output=yaml"))
    incidents_of(run(logtriage, "harbour.yaml", "--output=json", exits=1), "kubectl's YAML")

    for incident in blamed.values():
        commands = [step["command"] or "" for step in incident["remediation"]]
        for command in (each for each in commands if " rollout undo " in each or " delete pod " in each):
            run("sh", "-c", command)
    wait_until("the suggested undo has brought the first revisions back", all_are_well)
    report = json.loads(run(*collect))
    kinds = [(rollout["kind"], rollout["revision"]) for rollout in report["rollouts"]]
    if kinds != [("rollback", 3)] * len(CASES):
        sys.exit(f"FAILED: after the undo, the rollouts are {kinds}")
    print("ok: the suggested undo")


if __name__ == "__main__":
    main(sys.argv[1])
