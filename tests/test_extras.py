import tomllib
from pathlib import Path

import pytest
from boostcascade._extras import REQUIREMENTS, import_extra


def test_a_missing_extra_says_how_to_install_it():
    with pytest.raises(ImportError, match=r'recognition extra .*pip install "scikit-learn>=.*" "scipy>=.*"$'):
        import_extra("not_installed.figure", "recognition")


def test_the_advice_is_what_the_package_declares():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    declared = project["optional-dependencies"]
    del declared["test"]
    assert declared == REQUIREMENTS
