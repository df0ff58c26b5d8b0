from pathlib import Path

import click

from deckg.cli.console import FILE


@click.command()
@click.option("--out", type=FILE, required=True, help="Where to write the table.")
@click.option(
    "--encoder", default="Xenova/all-MiniLM-L6-v2", show_default=True, help="A folder, or a model's name."
)
def english(out: Path, encoder: str) -> None:
    """Relate English words to kinds of place and tags, for the SDK's search. It downloads the encoder."""
    from deckg.files import write_atomically
    from deckg_server.vocabulary.encoder import Encoder
    from deckg_server.vocabulary.english import english_table

    encode = Encoder(encoder)
    write_atomically(out, english_table(encode.words(), encode), public=True)
    click.echo(f"Wrote {out}: {out.stat().st_size:,} bytes.")
