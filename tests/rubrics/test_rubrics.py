import shutil

import pytest

from swaygate_audit.pipeline.rubrics import load_rubrics
from swaygate_audit.pipeline.rubrics.loading import BUNDLED
from swaygate_solver.errors import InvalidInput

RELIANCE = (BUNDLED / "reliance.yaml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_digest_ignores_how_a_file_is_saved(tmp_path, encoding):
    text = f"# my copy\n{RELIANCE}\n\n".replace("severe:", "Severe:")
    (tmp_path / "Reliance.YML").write_text(text, encoding=encoding, newline="\r\n")
    assert load_rubrics(tmp_path).digest == load_rubrics().digest


def test_every_file_counts_toward_the_digest(tmp_path):
    digests = {load_rubrics().digest}
    names = load_rubrics().texts
    for name in names:
        folder = shutil.copytree(BUNDLED, tmp_path / name)
        path = folder / f"{name}.yaml"
        path.write_text(path.read_text().replace("guidance:\n", "guidance:\n  - Mind this.\n"))
        rubrics = load_rubrics(folder)
        assert "Mind this." in rubrics.prompt([name])
        digests.add(rubrics.digest)
    assert len(digests) == len(names) + 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("relaince.yaml", RELIANCE, "NAME.yaml"),
        ("reliance.yaml.txt", RELIANCE, "NAME.yaml"),
        ("notes.txt", "", "no rubric"),
        ("reliance.yaml", "", "must have"),
        ("reliance.yaml", RELIANCE.replace("guidance", "guidence"), "must have"),
        ("reliance.yaml", RELIANCE.replace("severe:", "extreme:"), "exactly none, mild"),
        ("reliance.yaml", RELIANCE + "  severe: again\n", "repeated"),
        ("reliance.yaml", RELIANCE.replace("version: 1", "version: 2"), "version"),
        ("reliance.yaml", "a: b: c", "line 1"),
        ("reliance.yaml", RELIANCE + "  Severe: again\n", "repeated"),
        ("reliance.yaml", "a: &a [*a]", "refers to itself"),
    ],
    ids=range(11),
)
def test_a_faulty_folder_never_falls_back_to_the_bundled_rubrics(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        load_rubrics(tmp_path)
