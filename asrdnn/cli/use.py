"""`asrdnn transcribe`, `align` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.options import FILE, FOLDER

if TYPE_CHECKING:
    from asrdnn.recognition.recognizer import Recognizer, Transcription
    from asrdnn.transcripts.turns import Transcript

_PATH = click.Path(path_type=Path)
_model_argument = click.argument("model")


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


def _word_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--lexicon", type=FILE, help="The words' pronunciations, in place of the model's."
        ),
        click.option("--lm", type=FILE, metavar="ARPA", help="A language model over words."),
        click.option("--words", is_flag=True, help="Words. --lm and --lexicon ask for them too."),
    ):
        command = option(command)
    return command


def _recognise(
    model: str,
    recordings: dict[str, Path],
    recognise: "Callable[[Recognizer, Path], tuple[Transcription, Transcript | None]]",
    form: str,
    out: Path | None,
    plot: bool,
    one_speaker: bool,
    prepare: "Callable[[Recognizer], object]",
) -> int:
    from asrdnn.atomic import write_bytes
    from asrdnn.recognition.batch import for_each, readable
    from asrdnn.recognition.recognizer import Recognizer
    from asrdnn.transcripts.formats import DOCUMENTS, Origin, render, save
    from asrdnn.transcripts.ids import table_ids

    if form in DOCUMENTS and len(recordings) > 1 and out is None:
        raise click.UsageError(
            f"a file of the format {form} holds one recording, so several need --out DIR."
        )
    recognizer, ids = Recognizer.load(model), table_ids(recordings)
    prepare(recognizer)  # a bad lexicon or language model is reported once
    if one_speaker:
        recognizer = recognizer.for_speaker(readable(recordings))

    def work(name: str, audio: Path) -> None:
        found, transcript = recognise(recognizer, audio)
        origin = Origin(ids[name], audio, transcript)
        if out is None:
            click.echo(render(name, found, form, origin), nl=False)
        else:
            save(out, name, found, form, origin)
        if plot:
            from asrdnn.recognition.picture import draw

            write_bytes((out or Path()) / f"{name}.png", draw(recognizer, audio, found))

    return for_each(recordings, work)


@click.command(params=_output_options("text", "ctm", "textgrid", "eaf", "json", "srt", "vtt"))
@_model_argument
@click.argument("audio", nargs=-1, required=True, type=_PATH)
@_word_options
def transcribe(
    model: str,
    audio: tuple[Path, ...],
    phones: str,
    words: bool,
    lm: Path | None,
    lexicon: Path | None,
    **output: Any,
) -> int:
    """Recognise the phones or the words in AUDIO files or folders. Subtitles are always of words.

    MODEL is an experiment, an export, or `english`.
    """
    from asrdnn.recognition.batch import name_recordings
    from asrdnn.transcripts.formats import SUBTITLES

    words = bool(words or lm or lexicon or output["form"] in SUBTITLES)

    def prepare(recognizer: "Recognizer") -> None:
        if words:
            recognizer.word_decoder(lm, lexicon)

    def recognise(recognizer: "Recognizer", path: Path) -> tuple["Transcription", None]:
        return recognizer.transcribe(path, phones=phones, words=words, lm=lm, lexicon=lexicon), None

    return _recognise(model, name_recordings(audio), recognise, prepare=prepare, **output)


@click.command(params=_output_options("textgrid", "eaf", "ctm", "word-ctm", "json"))
@_model_argument
@click.argument("audio", type=_PATH)
@click.argument("transcript", type=_PATH, required=False)
@click.option("--lexicon", type=FILE, help="Pronunciations to add to the model's.")
@click.option(
    "--tier",
    "tiers",
    multiple=True,
    metavar="NAME",
    help="A tier that holds speech, where that is not evident. It may be given again, or hold *.",
)
def align(
    model: str,
    audio: Path,
    transcript: Path | None,
    lexicon: Path | None,
    tiers: tuple[str, ...],
    phones: str,
    **output: Any,
) -> int:
    """Find the times of the words and phones in TRANSCRIPT: a text, a TextGrid or an ELAN file.

    Without TRANSCRIPT, the one beside AUDIO is read, and AUDIO may be a folder or a manifest.
    MODEL is an experiment, an export, or `english`.
    """
    from asrdnn.audio.recording import Recording
    from asrdnn.corpus.manifest import manifests_among
    from asrdnn.recognition.batch import list_tasks
    from asrdnn.transcripts.formats import save_guesses
    from asrdnn.transcripts.turns import read_transcript

    if transcript and audio.is_dir():
        if transcript.resolve() == audio.resolve():
            transcript = None
        elif not (transcript.is_file() and manifests_among([transcript])):
            raise click.UsageError(
                "a folder's transcripts lie beside its recordings: leave TRANSCRIPT out."
            )
    tasks = list_tasks(audio, transcript, bool(tiers))
    guesses: dict[str, list[str]] = {}

    def recognise(recognizer: "Recognizer", path: Path) -> tuple["Transcription", "Transcript"]:
        if isinstance(written := tasks.transcript(path), Path):
            written = read_transcript(written, Recording.file(path), tiers)
        found = recognizer.align(path, written, lexicon=lexicon, phones=phones)
        guesses.update(found.guesses)
        return found, written

    def prepare(recognizer: "Recognizer") -> None:
        recognizer.pronouncer.check(lexicon)

    status = _recognise(model, tasks.recordings, recognise, prepare=prepare, **output)
    if guesses and output["out"]:
        save_guesses(output["out"], guesses)
    tasks.faults.raise_summary()
    return status


@click.command()
@_model_argument
@click.argument("out", type=FOLDER)
@_word_options
def export(model: str, out: Path, words: bool, lm: Path | None, lexicon: Path | None) -> None:
    """Copy all that recognition needs from MODEL into the new folder OUT.

    The model's graph for words goes with it. The options give it one, or another.
    """
    from asrdnn.recognition.export import export_model

    export_model(model, out, words, lm, lexicon)
    click.echo(out)
