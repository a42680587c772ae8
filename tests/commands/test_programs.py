"""The command line and the examples, as users run them."""

import numpy as np
import pytest
from skimage import io

import fastops as fo
from comparison import service as load
from examples import service
from fastops.commands import check

from processes import ROOT, finish, start


def test_info():
    output = finish(start("-m", "fastops", "info"))
    assert all(word in output for word in (fo.__version__, "threads", "vector width", "cache"))


@pytest.mark.long
def test_check(opencl):
    output = finish(start("-m", "fastops", "check"))
    assert output.count(" cpu ") + output.count(" opencl ") == output.count(" ok\n") == 31
    assert "WRONG" not in output


def test_check_notices_a_wrong_result(monkeypatch, capsys):
    wrong = next(check.checks())._replace(
        fastops=lambda x, backend: fo.argmin(x, 0, backend=backend)
    )
    monkeypatch.setattr(check, "checks", lambda: [wrong])
    assert check.main() == 1
    assert "WRONG" in capsys.readouterr().out


@pytest.mark.parametrize("options", [[], ["--device"]])
@pytest.mark.large
def test_photograph(tmp_path, options, request):
    if options:
        request.getfixturevalue("opencl")
    finish(start(ROOT / "examples/photograph.py", tmp_path / "poster.png", *options))
    assert io.imread(tmp_path / "poster.png").shape == (400, 800, 3)


@pytest.mark.parametrize("name", ["recommender", "decoding", "composite"])
@pytest.mark.large
def test_example(name):
    assert " ms, NumPy" in finish(start(ROOT / f"examples/{name}.py"))


@pytest.mark.long
def test_the_service_answers_as_numpy_and_pandas_do():
    pytest.importorskip("gunicorn")
    rank = service.with_pandas()
    with load.serving("fastops") as port:
        for ids in load.requests(0, 30):
            items, actions = np.frombuffer(load.ask(port, ids)[0], "<i8").reshape(2, -1)
            # Unknown items all score 0, and NumPy orders ties as it likes.
            known = np.isin(items, service.item_ids)
            assert (np.array(rank(ids))[:, known] == [items[known], actions[known]]).all()
