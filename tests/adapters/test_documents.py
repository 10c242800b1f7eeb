"""Files as people send them. Formats are read in this process where the child adds nothing: it is cheaper."""

import asyncio
import gzip
import random
import struct
import sys
import zlib
from datetime import date, datetime
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
import pytest
from PIL import Image, PngImagePlugin

from adapters.documents import child
from adapters.documents.extractor import Documents
from adapters.documents.reading import MIB, Flawed, Limits
from core.contracts.files import Extracted, Unreadable
from core.text.terminal import as_shown
from tests.standins.base import until

LOG = "10:00:01 INFO pulled 100%\n\tat Pool.take\n\n10:00:02 ERROR 连接超时\n"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def read(content, name="", **limits):
    return child.read(name, content, Limits(**limits))


def text_of(content, name=""):
    return read(content, name).body.decode()


def saved(document, *args, **options):
    buffer = BytesIO()
    document.save(buffer, *args, **options)
    return buffer.getvalue()


def zipped(members):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w") as member:
                member.writelines(pieces)
    return buffer.getvalue()


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for lines in pages:
        stream = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line})'" for line in lines) + " ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def png_claiming(side):
    png = saved(Image.new("RGB", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def readers():
    found = []
    for process in psutil.Process().children():
        try:
            if "adapters.documents.child" in process.cmdline():
                found.append(process)
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.mark.parametrize(
    "messy",
    [
        LOG,
        LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r\r\n"),
        LOG.replace("\n", "\r"),
        "\ufeff" + LOG.replace("10:00:02", "\ufeff10:00:02"),
        "\0" * 70_000 + LOG + "\0" * 100,
        LOG.replace("ERROR", "\x1b[1;38;5;196mERROR\x1b(B\x1b[m"),
        "\x1b]0;root@web-1\a\x1b[?25l\x1b7"
        + LOG.replace("Pool", "\x1b]8;;file:///a\x1b\\Pool\x1b]8;;\x1b\\"),
        "\r\x1b[K" + LOG.replace("%\n", "%\r\x1b[0m\r\n"),
        LOG.replace("INFO", "I\bIN\bN_\bF_\bO"),
    ],
    ids=lambda messy: ascii(messy[:30]),
)
def test_a_log_as_people_save_it_reads_like_a_clean_one(messy):
    assert text_of(messy.encode(), "app.log") == LOG


@pytest.mark.parametrize(
    ("name", "text", "media_type"),
    [
        ("", "BMC reset\n", "text/plain"),
        ("wrong.png", "package main", "text/plain"),
        ("page.HTML", "<script>alert(1)</script><p>502 &amp; 504</p>", "text/html"),
        ("订单.csv", 'id;note\n007;"two\nlines"\n', "text/csv"),
    ],
)
def test_text_stays_as_it_is_whatever_its_name(name, text, media_type):
    result = read(text.encode(), name)
    assert (result.body.decode(), result.media_type, result.partial) == (text, media_type, False)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("start\nERROR denied for x\rINFO all well\n", "start\nERROR denied for x\nINFO all well\n"),
        ("ERROR 5\b\b\b\b\b\b\bINFO 1", "ERROR 5\nINFO 1"),
        ("ERROR\x1b[2K\x1b[1GINFO\n", "ERROR\nINFO\n"),
        ("12\x1b[4C34\x1b[2;1H56\f78", "12 34\n56\n78"),
        ("\x1b503 errors", "503 errors"),
        ("serve\x00-p\x008080\x005\x00", "serve -p 8080 5"),
        ("a key: " + "hunter2".encode("utf-16-le").decode(), "a key: hunter2"),
    ],
)
def test_no_control_code_hides_text_or_joins_numbers(written, shown):
    assert as_shown(written) == shown


def test_a_carriage_return_in_a_table_erases_no_row():
    assert text_of(b'a,b\r1,"x\ny"\r2,z\r', "mac.csv") == 'a,b\n1,"x\ny"\n2,z\n'


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_a_screenshot_is_known_by_its_content(image_format):
    result = read(saved(Image.new("RGB", (60, 40), "red"), image_format), "paste.txt")
    image = Image.open(BytesIO(result.body))
    assert result.media_type == image.get_format_mimetype() in ("image/png", "image/jpeg")
    assert (image.size, image.getpixel((5, 5))) == ((60, 40), pytest.approx((255, 0, 0), abs=5))


def test_images_come_out_upright_visible_and_without_metadata():
    exif, notes = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x0112: 6, 0x010F: "private"})
    notes.add_text("Author", "private")
    photo = Image.new("RGB", (80, 40), "white")
    photo.paste("black", (0, 0, 40, 40))
    for content in (
        saved(photo, "JPEG", exif=exif, comment="private", icc_profile=b"private"),
        saved(photo, "PNG", exif=exif, pnginfo=notes, icc_profile=b"private"),
    ):
        body = read(content).body
        image = Image.open(BytesIO(body))
        assert (image.size, image.getpixel((30, 5))) == ((40, 80), (0, 0, 0))
        assert b"private" not in body and "icc_profile" not in image.info
    for source, colour in ((Image.new("RGBA", (9, 9)), 255), (Image.new("I;16", (9, 9), 0x8000), 128)):
        assert Image.open(BytesIO(read(saved(source, "PNG")).body)).getpixel((0, 0)) == (colour,) * 3
    assert read(saved(photo, "GIF", save_all=True, append_images=[photo.rotate(180)])).partial


def test_large_images_fit_the_models_and_a_tall_one_is_folded_not_shrunk():
    noise = Image.frombytes("RGB", (2400, 600), random.Random(1).randbytes(2400 * 600 * 3))
    result = read(saved(noise, "BMP"))
    assert len(result.body) <= MIB and 1500 < Image.open(BytesIO(result.body)).width <= 2000

    tall = Image.new("RGB", (400, 6000), "white")
    tall.paste("red", (0, 5990, 400, 6000))
    folded = Image.open(BytesIO(read(saved(tall, "PNG")).body))
    assert max(folded.size) <= 2000
    assert {colour: count for count, colour in folded.getcolors()}[255, 0, 0] == 400 * 10


def test_a_pdf_keeps_its_pages_and_names_those_without_text():
    assert text_of(pdf(["Restart payments-", "api first"], [], ["Done"])) == (
        "[Page 1]\nRestart payments-api first\n[Page 2: no text; it may be a scan]\n[Page 3]\nDone"
    )


def test_word_keeps_tables_in_order_and_accepts_tracked_changes():
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    document = docx.Document()
    document.add_heading("复盘", 1)
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "host"
    table.cell(0, 2).text = "state"
    table.cell(1, 0).text = "web|1"
    table.cell(1, 2).add_table(1, 1).cell(0, 0).text = "down"
    paragraph = document.add_paragraph("Pool size ", "List Bullet")
    for change in (
        "<w:del {}><w:r><w:delText>10</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>50</w:t></w:r></w:ins>",
        "<w:r {}><w:pict><w:txbxContent><w:p><w:r><w:t>Box</w:t></w:r></w:p></w:txbxContent></w:pict></w:r>",
    ):
        document.element.body.xpath("w:p")[-1].append(parse_xml(change.format(nsdecls("w"))))
    document.add_comment(paragraph.runs, "Why 50?")
    document.add_picture(BytesIO(saved(Image.new("RGB", (9, 9)), "PNG")))
    document.sections[0].footer.paragraphs[0].text = "Draft"
    assert text_of(saved(document)).splitlines() == [
        "# 复盘",
        "| host |  | state |",
        r"| web\|1 |  | \| down \| |",
        "- Pool size 50",
        "Box",
        "[Picture, not read]",
        "[Footer]",
        "Draft",
        "[Comments]",
        "Why 50?",
    ]


def test_a_workbook_keeps_sheet_names_dates_and_computed_values():
    import xlsxwriter

    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet("错误率")
        for column, (value, shape) in enumerate(
            [
                (date(2026, 3, 1), "dd/mm/yy"),
                (datetime.fromisoformat("2026-03-01 00:00"), "d/m/yy h:mm"),
                (0.07, "0%"),
            ]
        ):
            sheet.write(0, column, value, book.add_format({"num_format": shape}))
        sheet.write_row(1, 0, ["007", None, 'a, "b"\nc', True, 1234567890123, 0.1 + 0.2])
        for column, result in enumerate([42, "", "#DIV/0!"]):
            sheet.write_formula(5, column, "=E2/F2", value=result)
        sheet.write_formula(8, 0, "=A6*2", value=84)
        old = book.add_worksheet("Old")
        old.write("B900", "far down")
        old.hide()
    with ZipFile(buffer) as archive:  # as exporters do, declare a wrong size
        members = {name: [archive.read(name).replace(b'"A1:F9"', b'"A1"')] for name in archive.namelist()}
    assert text_of(zipped(members)).splitlines() == [
        "[Sheet: 错误率]",
        "2026-03-01,2026-03-01 00:00:00,7%",
        '007,,"a, ""b""',
        'c",TRUE,1234567890123,0.3',
        "42,=E2/F2,#DIV/0!",  # with no result saved, the formula
        "84",
        "[Sheet: Old (hidden)]",
        ",far down",
    ]


def test_slides_keep_groups_tables_and_notes():
    import pptx

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Outage"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "one\vtwo"
    table = slide.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "p99", "4 s"
    slide.notes_slide.notes_text_frame.text = "Mention the rollback"
    deck.slides.add_slide(deck.slide_layouts[6])
    assert text_of(saved(deck)) == (
        "[Slide 1]\nOutage\none\ntwo\n| p99 | 4 s |\n[Notes]\nMention the rollback\n[Slide 2]"
    )


FLAWED = {
    "blank": ("empty", lambda: b"\xef\xbb\xbf\r\n\0\0"),
    "binary": ("encoding", lambda: random.Random(1).randbytes(2000)),
    "utf-16 without a mark": ("encoding", lambda: "Ошибка 500\n".encode("utf-16-le")),
    "utf-16 that is valid utf-8": ("encoding", lambda: "ERROR 中止\n".encode("utf-16-be")),
    "gzip twice": ("unsupported", lambda: gzip.compress(gzip.compress(LOG.encode()))),
    "tar.gz": ("unsupported", lambda: gzip.compress(b"app.log".ljust(257, b"\0") + b"ustar\0")),
    "gzip's header alone": ("damaged", lambda: gzip.compress(LOG.encode())[:10]),
    "zip": ("unsupported", lambda: zipped({"app.log": [LOG.encode()]})),
    "doc or xls": ("unsupported", lambda: OLE + "Workbook".encode("utf-16-le")),
    "locked docx": ("encrypted", lambda: OLE + "EncryptedPackage".encode("utf-16-le")),
    "locked pdf": (
        "encrypted",
        lambda: pdf(["x"], trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"),
    ),
    "cut pdf": ("damaged", lambda: pdf(["x"])[:40]),
    "scan": ("no_text", lambda: saved(Image.new("RGB", (50, 50)), "PDF")),
    "pixel bomb": ("too_complex", lambda: png_claiming(9000)),
    "larger pixel bomb": ("too_complex", lambda: png_claiming(100_000)),
    "zip bomb": (
        "too_complex",
        lambda: zipped({"[Content_Types].xml": [b""], "word/document.xml": [bytes(MIB)] * 257}),
    ),
}


@pytest.mark.parametrize("kind", FLAWED)
def test_an_unreadable_file_has_its_flaw(kind):
    flaw, make = FLAWED[kind]
    with pytest.raises(Flawed) as raised:
        read(make())
    assert raised.value.flaw == flaw


async def test_the_child_hands_back_text_images_and_flaws():
    documents = Documents(Limits(text_bytes=len(LOG.encode())))
    png = saved(Image.linear_gradient("L").convert("RGB"), "PNG")
    assert await documents.extract("-\n\0\udcff.log", LOG.encode()) == Extracted("text/plain", LOG)
    assert await documents.extract("", png) == Extracted("image/png", image=png)
    assert await documents.extract("", b"begin " + LOG.encode()) == Extracted(
        "text/plain", "begin " + LOG.removesuffix(" 连接超时\n"), partial=True
    )
    for content, flaw in ((b"", "empty"), (png[:100], "damaged"), (zipped({"a": [b"a"]})[:40], "damaged")):
        with pytest.raises(Unreadable, match=flaw):
            await documents.extract("file", content)


async def test_time_and_memory_are_capped():
    with pytest.raises(Unreadable, match="too_complex"):
        await Documents(Limits(seconds=0.005)).extract("app.log", LOG.encode() * 50_000)
    assert not readers()
    if sys.platform == "linux":
        with pytest.raises(Unreadable, match="too_complex"):
            await Documents(Limits(memory_bytes=128 * MIB)).extract("", png_claiming(7000))


async def test_few_children_run_at_once_without_secrets_and_end_when_cancelled(monkeypatch):
    monkeypatch.setenv("SITREP_MODEL__API_KEY", "secret")
    documents, slow = Documents(), b"a\b" * 5 * MIB
    tasks = [asyncio.create_task(documents.extract("", slow)) for _ in range(5)]
    running = await until(lambda: len(found := readers()) >= 2 and found)
    assert [process.environ().get("SITREP_MODEL__API_KEY") for process in running] == [None, None]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks) and not readers()
    assert (await documents.extract("", b"next")).text == "next"
