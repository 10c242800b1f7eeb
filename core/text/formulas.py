"""Keeps a spreadsheet from running the cells of a CSV or TSV file as formulas."""

import codecs
import re
from os.path import splitext

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SIGN = re.compile(r'[\s"\ufeff]*+([=+\-@＝＋－＠].*)', re.DOTALL)
# A number in any country's spelling, or dashes that stand for no value.
_NUMBER = re.compile(r"[+-] ?[$€£¥￥]?[\d.,'\s]*+(?:[eE][+-]?\d+)?[%€]?\s*|-+\s*")
_CALL = re.compile(r"[=＝]|.*[\w'\]][(|!]", re.DOTALL)
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def without_formulas(name: str, content: bytes) -> bytes:
    """Puts an apostrophe before each such cell, and changes no other byte. Blocks."""
    usual = _DELIMITERS.get(splitext(name.rstrip(". "))[1].lower())
    if usual is None:
        return content
    codec = _UTF16.get(content[:2], "utf-8")
    errors, end = "surrogateescape", len(content)
    if codec != "utf-8":
        errors, end = "surrogatepass", end - end % 2
    text = content[:end].decode(codec, errors)
    header = re.sub(r'"[^"]*"', "", text.partition("\n")[0])
    # Which of these parts the cells depends on the reader's country, so each is tried.
    for delimiter in dict.fromkeys(usual + ",;\t"):
        text = _guarded(text, delimiter, is_likely=delimiter == usual or delimiter in header)
    return text.encode(codec, errors) + content[end:]


def _guarded(text: str, delimiter: str, *, is_likely: bool) -> str:
    """An unlikely delimiter also parts prose, so only what could do harm is changed there."""

    def guard(found: re.Match[str]) -> str:
        cell = found[0]
        if not (signed := _SIGN.match(cell)):
            return cell
        value = signed[1].replace('"', "")
        if _CALL.match(value) or (is_likely and not _NUMBER.fullmatch(re.split("[,;\t]", value)[0])):
            return "\"'" + cell[1:] if cell.startswith('"') else "'" + cell
        return cell

    start = 1 if text.startswith("\ufeff") else 0
    cells = rf'(?:"[^"]*+(?:""[^"]*+)*+"?|[^{delimiter}\r\n])[^{delimiter}\r\n]*+'
    return text[:start] + re.sub(cells, guard, text[start:])
