"""Case and width are folded alike on both databases."""

import sqlalchemy

from core.store.search.matching import contains

FOUND = [
    ("Kein Ärger", "ärger"),
    ("A\u0308rger", "ÄRGER"),
    ("ОШИБКА диска", "ошибка"),
    ("ΣΦΆΛΜΑΤΟΣ", "σφάλματος"),
    ("Straße", "STRASSE"),
    ("STRASSE", "straße"),
    ("İstanbul", "istanbul"),
    ("ＡＰＩ 磁盘", "api"),
    ("磁盘已满", "已满"),
    ("97% (a.b) \\", "%"),
]
MISSED = [("Arger", "ärger"), ("axb", "a.b"), ("ab", "a%"), ("ab", "("), ("ab", "\0")]


def test_a_word_is_found_in_any_case_or_width(database_url):
    for url in ("sqlite://", database_url.replace("postgresql:", "postgresql+psycopg:")):
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            found = [
                (text, word)
                for text, word in FOUND + MISSED
                if connection.scalar(sqlalchemy.select(contains(sqlalchemy.literal(text), word)))
            ]
        assert found == FOUND
