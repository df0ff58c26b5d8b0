from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.cli._outputs import check_outputs


@click.command()
@click.argument("package", type=FILE)
@click.option("--out", type=FILE, required=True, help="Where to write the vocabulary.")
@click.option("--verdicts", type=FILE, required=True, help="Where to write the devices' table.")
def vocabulary(package: Path, out: Path, verdicts: Path) -> None:
    """Derive the words for kinds of place from the iD editor's tagging schema, as `npm pack` saves it."""
    from deckg.files import write_atomically
    from deckg_server.vocabulary import Vocabulary
    from deckg_server.vocabulary.schema import derive
    from deckg_server.vocabulary.verdicts import verdict_table

    check_outputs({"vocabulary": out, "table": verdicts}, [package])
    write_atomically(out, derive(package), public=True)
    words = Vocabulary(out)
    write_atomically(verdicts, verdict_table(words), public=True)
    click.echo(f"{len(words.concepts):,} kinds and tags in {len(words.languages)} languages: {words.source}")
