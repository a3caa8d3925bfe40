import re

import matplotlib.image
import numpy as np
import pytest

from polyregions.__main__ import main


def test_demo_prints_the_published_table_and_saves_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main([])
    printed = capsys.readouterr().out
    rows = re.findall(r"^(\d_\d) +(\S+) +(\S+)$", printed, re.MULTILINE)
    assert [row[0] for row in rows] == ["2_0", "0_1", "1_2"]
    published = [[3.0898, 4.9179], [2.2871, 3.7670], [3.7981, 5.9337]]
    assert np.array(rows)[:, 1:].astype(float) == pytest.approx(np.array(published), abs=1.001e-4)
    assert "phantom: 100% of the line (2, 0)" in printed
    assert "missed: (" in printed
    assert matplotlib.image.imread(tmp_path / "polyregions.png").std() > 0.05


def test_help(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    assert "--output" in capsys.readouterr().out
