"""The locked packages install with no compiler wherever people run the bot."""

import tomllib
from itertools import product
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

LOCKED = tomllib.loads((Path(__file__).parents[1] / "uv.lock").read_text())["package"]
PYTHONS = [(3, minor) for minor in range(11, 16)]
MACHINES = {
    **{
        f"Linux {arch}": ("linux", arch, [f"manylinux_2_{glibc}_{arch}" for glibc in range(5, 29)])
        for arch in ("x86_64", "aarch64")
    },
    **{
        f"Alpine {arch}": ("linux", arch, [f"musllinux_1_{musl}_{arch}" for musl in (1, 2)])
        for arch in ("x86_64", "aarch64")
    },
    **{f"macOS 13 {arch}": ("darwin", arch, list(tags.mac_platforms((13, 0), arch))) for arch in ("x86_64", "arm64")},
    **{f"Windows {arch}": ("win32", arch, [f"win_{arch.lower()}"]) for arch in ("AMD64", "ARM64")},
}


def without_a_wheel(python, machine, extras=()):
    system, arch, platforms = MACHINES[machine]
    version = "{}.{}".format(*python)
    environment = {"sys_platform": system, "platform_machine": arch, "python_full_version": f"{version}.0"}
    usable = {*tags.cpython_tags(python, ["cp{}{}".format(*python)], platforms)}
    usable |= {*tags.compatible_tags(python, None, platforms)}
    waiting, seen, missing = [{"name": "remembot", "extra": extras}], [], set()
    while waiting:
        wanted = waiting.pop()
        if wanted in seen or ("marker" in wanted and not Marker(wanted["marker"]).evaluate(environment)):
            continue
        seen.append(wanted)
        [package] = [p for p in LOCKED if p["name"] == wanted["name"] and wanted.get("version") in (None, p["version"])]
        waiting += package.get("dependencies", [])
        waiting += [each for extra in wanted.get("extra", ()) for each in package["optional-dependencies"][extra]]
        names = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ())]
        if not any(parse_wheel_filename(name)[3] & usable for name in names):
            missing.add(package["name"])
    # PyYAML lacks one for Python 3.11 on Windows on Arm, and without a compiler builds as pure Python.
    return missing - {"remembot", "pyyaml"}


@pytest.mark.parametrize("machine", MACHINES)
def test_every_package_has_a_wheel_for_every_python(machine):
    missing = {python: without_a_wheel(python, machine, ["postgres"]) for python in PYTHONS}
    assert missing == {python: set() for python in PYTHONS}


def test_onnxruntime_is_an_extra_because_some_machines_have_no_wheel_for_it():
    lacking = {machine for python, machine in product(PYTHONS, MACHINES) if without_a_wheel(python, machine, ["onnx"])}
    assert lacking == {"Alpine x86_64", "Alpine aarch64", "macOS 13 arm64"}


def test_the_lock_names_only_the_public_index():
    assert {package["source"].get("registry") for package in LOCKED} == {"https://pypi.org/simple", None}
