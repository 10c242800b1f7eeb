import pytest

from core.text.formulas import without_formulas


@pytest.mark.parametrize(
    ("name", "written", "kept"),
    [
        ("a.csv", "=1+1,+A1,-A1,@SUM(A1)\r\n", "'=1+1,'+A1,'-A1,'@SUM(A1)\r\n"),
        ("a.CSV", '\ufeff=1,"=HYPERLINK(""x"",""y"")"', '\ufeff\'=1,"\'=HYPERLINK(""x"",""y"")"'),
        ("a.csv", "x, =1,＝1,-1+1,-2+3+cmd|' /C calc'!A0", "x,' =1,'＝1,'-1+1,'-2+3+cmd|' /C calc'!A0"),
        ("a.csv", 'x,"\n=1"', "x,\"'\n'=1\""),
        ("a.csv", "a;b\n-1,5;=1+1\n-2;-x", "a;b\n-1,5;'=1+1\n-2;'-x"),
        ("a.csv", 'a,b\n1,"x;=1+1;y"', 'a,b\n1,"x;\'=1+1;y"'),
        ("a.tsv", "a\tb\n-5\t=1+1", "a\tb\n-5\t'=1+1"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_formula_becomes_text(name, written, kept, encoding):
    mark = "\ufeff" if encoding != "utf-8" and written[0] != "\ufeff" else ""
    guarded = without_formulas(name, (mark + written).encode(encoding))
    assert guarded.decode(encoding) == mark + kept
    assert without_formulas(name, guarded) == guarded


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b'-5,-0.25,+3,-1.5e-3,-12%,"-1,234.50",-$4,-,--,a=b,x@y.io\n'),
        ("a.csv", b'step,note\n1,"ran ls, -la; -h\n- then (twice) stopped"\n'),
        ("a.csv", "服务,变化\r\n支付,-3\r\n".encode("gbk")),
        ("a.md", b"=1+1\n- item"),
    ],
)
def test_all_else_stays_byte_for_byte(name, content):
    assert without_formulas(name, content) == content
