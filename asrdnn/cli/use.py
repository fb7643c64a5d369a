"""`asrdnn transcribe`, `align` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.options import FILE, FOLDER

if TYPE_CHECKING:
    from asrdnn.recognition.recognizer import Recognizer, Transcription

_PATH = click.Path(path_type=Path)
_model_argument = click.argument("model", type=FOLDER)


def _output_options(*formats: str) -> list[click.Parameter]:
    return [
        click.Option(
            ["--format", "form"], type=click.Choice(formats), default=formats[0], show_default=True
        ),
        click.Option(
            ["--phones"],
            type=click.Choice(["trained", "39", "ipa"]),
            default="trained",
            show_default=True,
        ),
        click.Option(
            ["--out"], type=FOLDER, metavar="DIR", help="Write a file for each recording here."
        ),
        click.Option(
            ["--plot"], is_flag=True, help="Also draw NAME.png, in --out or the current folder."
        ),
        click.Option(
            ["--one-speaker"], is_flag=True, help="Normalise all the recordings together."
        ),
    ]


def _recognise(
    model: Path,
    sources: tuple[Path, ...],
    recognise: "Callable[[Recognizer, Path], Transcription]",
    form: str,
    out: Path | None,
    plot: bool,
    one_speaker: bool,
) -> int:
    from asrdnn.atomic import write_bytes
    from asrdnn.recognition.batch import for_each, name_recordings, readable
    from asrdnn.recognition.formats import render, save
    from asrdnn.recognition.recognizer import Recognizer

    recordings = name_recordings(sources)
    if form == "textgrid" and len(recordings) > 1 and out is None:
        raise click.UsageError("a TextGrid holds one recording, so several need --out DIR.")
    recognizer = Recognizer.load(model)
    if one_speaker:
        recognizer = recognizer.for_speaker(readable(recordings))

    def work(name: str, audio: Path) -> None:
        found = recognise(recognizer, audio)
        if out is None:
            click.echo(render(name, found, form), nl=False)
        else:
            save(out, name, found, form)
        if plot:
            from asrdnn.recognition.picture import draw

            write_bytes((out or Path()) / f"{name}.png", draw(recognizer, audio, found))

    return for_each(recordings, work)


@click.command(params=_output_options("text", "ctm", "textgrid", "json"))
@_model_argument
@click.argument("audio", nargs=-1, required=True, type=_PATH)
def transcribe(model: Path, audio: tuple[Path, ...], phones: str, **output: Any) -> int:
    """Recognise the phones in AUDIO files or folders. MODEL is an experiment or an export."""
    return _recognise(model, audio, lambda own, path: own.transcribe(path, phones=phones), **output)


@click.command(params=_output_options("textgrid", "ctm", "json"))
@_model_argument
@click.argument("audio", type=_PATH)
@click.argument("transcript", type=_PATH, required=False)
@click.option("--lexicon", type=FILE, help="For a transcript in words.  [default: the model's]")
def align(
    model: Path,
    audio: Path,
    transcript: Path | None,
    lexicon: Path | None,
    phones: str,
    **output: Any,
) -> int:
    """Find the times of the phones or words in the file TRANSCRIPT.

    Without TRANSCRIPT, the .lab or .txt file beside AUDIO is read, and AUDIO may be a folder.
    """
    from asrdnn.corpus.labels import read_transcript
    from asrdnn.recognition.transcripts import transcript_beside

    if transcript and audio.is_dir() and transcript.resolve() != audio.resolve():
        raise click.UsageError(
            "a folder's transcripts lie beside its recordings: leave TRANSCRIPT out."
        )

    def recognise(recognizer: "Recognizer", path: Path) -> "Transcription":
        text = read_transcript(
            transcript if transcript and not audio.is_dir() else transcript_beside(path)
        )
        return recognizer.align(path, text, lexicon=lexicon, phones=phones)

    return _recognise(model, (audio,), recognise, **output)


@click.command()
@_model_argument
@click.argument("out", type=FOLDER)
def export(model: Path, out: Path) -> None:
    """Copy all that recognition needs from MODEL into the new folder OUT."""
    from asrdnn.recognition.export import export_model

    export_model(model, out)
    click.echo(out)
