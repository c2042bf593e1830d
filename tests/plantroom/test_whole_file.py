import stat

from plantroom.whole_file import whole_file


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (real := tmp_path / "served.html").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "report.html").symlink_to(real)
    with whole_file(link, overwrite=True) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [link, real]
