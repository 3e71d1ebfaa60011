import codecs

import pytest

from apiwitness.support.errors import InputError
from apiwitness.support.files import decode, decode_python, read_toml
from apiwitness.support.marked import END, START, MarkedFile


@pytest.mark.parametrize(
    "content",
    [
        "é\r\nb\n".encode(),
        "é\r\nb\n".encode("utf-8-sig"),
        "é\r\nb\r\n".encode("utf-16"),
        codecs.BOM_UTF16_BE + "é\nb\n".encode("utf-16-be"),
    ],
)
def test_utf_8_and_what_powershell_writes_are_read(content):
    assert decode(content) == "é\nb\n"


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("cp1252", "Line 2 of .* is not valid UTF-8"), ("utf-16-le", "NUL bytes"), ("utf-32", "NUL")],
)
def test_another_encoding_is_refused_with_the_cause_and_the_next_step(tmp_path, encoding, cause):
    content = f"a = 1\n# {'é' * (encoding == 'cp1252')}\n{START}\n{END}\n".encode(encoding)
    (tmp_path / "file").write_bytes(content)
    for read in (read_toml, MarkedFile):
        with pytest.raises(InputError, match=f"{cause}.* Save it as UTF-8"):
            read(tmp_path / "file")


def test_a_log_may_have_a_stray_byte():
    assert decode(b"caf\xe9\0\nlib-1.0", errors="replace") == "caf\ufffd\0\nlib-1.0"


def test_python_source_follows_pythons_rule():
    assert decode_python("# coding: latin-1\n'é'".encode("latin-1")).endswith("'é'")
    assert decode_python("'é'\r\n".encode("utf-8-sig")) == "'é'\n"
    for content in ("'é'".encode("utf-16"), b"\n\n\n'\xe9'", b"# coding: rot13\n", b"# coding: x"):
        with pytest.raises(InputError, match="coding:"):
            decode_python(content)
