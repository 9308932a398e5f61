"""A git repository of pictures, and a manifest that names them."""

import subprocess
from pathlib import Path

AGES = 'ages = {{ repository = "{repository}", commit = "{commit}", path = "ages.csv" }}\n'


def write_manifest(folder: Path, files: dict[str, bytes], sets: dict[str, str]) -> Path:
    """`sets` has each set's further lines. Its pictures are NAME/ID.jpg, or posed/ID_PAN.jpg."""
    repository = folder / "pictures"
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_bytes(content)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Pictures"]):
        subprocess.run([*git, *command], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    source, manifest = {"repository": repository.as_posix(), "commit": commit}, folder / "manifest.toml"
    with manifest.open("w") as file:
        for name, lines in sets.items():
            yaw = r"_(?P<yaw>-?\d+)" if name == "posed" else ""
            print(f'[[sets]]\nname = "{name}"\nperson = "{name}_{{id}}"', file=file)
            print(f"paths = '{name}/(?P<id>\\d+){yaw}\\.jpg'", file=file)
            print(('repository = "{repository}"\ncommit = "{commit}"\n' + lines).format(**source), file=file)
    return manifest
