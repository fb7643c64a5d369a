"""`asrdnn transcribe`, `align` and `export`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.atomic import write_among_users_files
from asrdnn.cli.options import FILE, FOLDER, JOBS
from asrdnn.model.ready import WHISPER
from asrdnn.phones import PHONE_FORMS
from asrdnn.progress import log
from asrdnn.transcripts.ctm import table_ids
from asrdnn.transcripts.formats import FORMATS, written_by
from asrdnn.transcripts.tiers import Document, Output
from asrdnn.transcripts.transcription import Transcription

if TYPE_CHECKING:
    from asrdnn.recognition.recognizer import Recognizer

GUESSES = "guessed_words.txt"
FIT_TABLE = "fit.csv"

_PATH = click.Path(path_type=Path)
_model_argument = click.argument("model")


def _output_options(command: str, default: str) -> list[click.Parameter]:
    formats = click.Choice(written_by(command))
    return [
        click.Option(["--format", "form"], type=formats, default=default, show_default=True),
        click.Option(
            ["--phones"], type=click.Choice(PHONE_FORMS), default="trained", show_default=True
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
        click.Option(
            ["--device"],
            type=click.Choice(["auto", "cpu", "cuda"]),
            default="auto",
            show_default=True,
            help="Where the networks run. `auto` takes a card if there is one.",
        ),
        click.Option(
            ["--nj"], type=JOBS, metavar="N", help="Recordings at once.  [default: one a core]"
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
    recognise: "Callable[[Recognizer, Path], tuple[Transcription, Document | None]]",
    form: str,
    out: Path | None,
    plot: bool,
    one_speaker: bool,
    device: str,
    nj: int | None,
    prepare: "Callable[[Recognizer], Recognizer]",
) -> int:
    from asrdnn.audio.recording import Recording
    from asrdnn.lexicon.guesses import guesses_text
    from asrdnn.recognition.batch import Done, fit_table, for_each, readable
    from asrdnn.recognition.recognizer import Recognizer

    chosen, command = FORMATS[form], click.get_current_context().info_name
    if not chosen.many and len(recordings) > 1 and out is None:
        raise click.UsageError(
            f"a file of the format {form} holds one recording, so several need --out DIR."
        )
    # A bad option, lexicon or language model, or a missing encoder, is reported once.
    recognizer, ids = prepare(Recognizer.load(model, device=device)), table_ids(recordings)
    _ = recognizer.listener.model.front_end
    if one_speaker:
        recognizer = recognizer.for_speaker(readable(recordings))

    def work(name: str, audio: Path) -> Done:
        assert chosen.write
        found, document = recognise(recognizer, audio)
        folder = out or Path()
        output = Output(
            name, ids[name], found, audio, document, (out / name).parent if out else folder
        )
        text = chosen.write(output).encode(errors="strict" if out else "surrogateescape")
        outputs = [(out and out / chosen.file_name(output), text)]
        if plot:
            from asrdnn.recognition.picture import draw

            outputs.append((folder / f"{name}.png", draw(recognizer, Recording.file(audio), found)))
        return Done(found, outputs)

    def keep(audio: Path, done: Done) -> None:
        guesses.update(done.found.guesses)
        for path, content in done.outputs:
            if path:
                write_among_users_files(path, content, f"{command} {audio}")
            else:
                click.echo(content, nl=False)

    guesses: dict[str, list[str]] = {}
    fits = for_each(recordings, work, keep, nj)
    if out and command == "align":
        write_among_users_files(out / FIT_TABLE, fit_table(fits), "fit")
        if guesses:
            text = guesses_text(dict(sorted(guesses.items())))
            write_among_users_files(out / GUESSES, text.encode(), "guesses")
            log.info(
                f"the guesses are in {out / GUESSES}: correct a copy, and give that to --lexicon"
            )
    return int(any(each.failed for each in fits))


@click.command(params=_output_options("transcribe", "text"))
@_model_argument
@click.argument("audio", nargs=-1, required=True, type=_PATH)
@_word_options
@click.option("--whisper", metavar="NAME", help=f"For a ready model's words.  [default: {WHISPER}]")
@click.option("--language", metavar="CODE", help="For `multilingual`.  [default: Whisper's guess]")
def transcribe(
    model: str,
    audio: tuple[Path, ...],
    phones: str,
    words: bool,
    lm: Path | None,
    lexicon: Path | None,
    whisper: str | None,
    language: str | None,
    **output: Any,
) -> int:
    """Recognise the phones or the words in AUDIO files or folders. Subtitles are always of words.

    MODEL is an experiment, an export, `english`, or for words `multilingual`. An AUDIO of `-` is
    standard input.
    """
    from asrdnn.recognition.batch import name_recordings

    options: dict[str, Any] = {
        "lm": lm,
        "lexicon": lexicon,
        "whisper": whisper,
        "language": language,
    }
    words = any((words, *options.values(), FORMATS[output["form"]].words))

    def prepare(recognizer: "Recognizer") -> "Recognizer":
        recognizer.check_transcribing(phones, words)
        if words:
            recognizer.prepare_words(**options)
        return recognizer.for_aligning() if words and not (lm or lexicon) else recognizer

    def recognise(recognizer: "Recognizer", path: Path) -> tuple[Transcription, None]:
        return recognizer.transcribe(path, phones=phones, words=words, **options), None

    return _recognise(model, name_recordings(audio), recognise, prepare=prepare, **output)


@click.command(params=_output_options("align", "textgrid"))
@_model_argument
@click.argument("audio", type=_PATH)
@click.argument("transcript", type=_PATH, required=False)
@click.option("--lexicon", type=FILE, help="Pronunciations to add to the model's. They may be IPA.")
@click.option("--language", metavar="CODE", help="For `multilingual`, such as de or pt-br.")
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
    language: str | None,
    tiers: tuple[str, ...],
    phones: str,
    **output: Any,
) -> int:
    """Find the times of the words and phones in TRANSCRIPT: a text, subtitles or tiers.

    Without TRANSCRIPT, the one beside AUDIO is read, and AUDIO may be a folder or a manifest.
    Either may be `-`, for standard input.

    MODEL is an experiment, an export, `english` or `multilingual`. Without --language or --lexicon,
    `multilingual` reads the text as IPA, or by its letters.
    """
    from asrdnn.audio.recording import Recording
    from asrdnn.corpus.manifest import manifests_among
    from asrdnn.recognition.batch import PIPED, list_batch
    from asrdnn.recognition.recognizer import read_transcript

    if audio == PIPED and transcript in (None, PIPED):
        raise click.UsageError("audio from standard input needs a file as its TRANSCRIPT.")
    if transcript and audio.is_dir():
        if transcript.resolve() == audio.resolve():
            transcript = None
        elif not (transcript.is_file() and manifests_among([transcript])):
            raise click.UsageError(
                "a folder's transcripts lie beside its recordings: leave TRANSCRIPT out."
            )
    batch = list_batch(audio, transcript, bool(tiers))

    def recognise(recognizer: "Recognizer", path: Path) -> tuple[Transcription, Document | None]:
        given = sys.stdin.buffer if transcript == PIPED else batch.transcript(path)
        written = read_transcript(given, Recording.file(path), tiers)
        found = recognizer.align(path, written, lexicon=lexicon, phones=phones, language=language)
        return found, written.document

    def prepare(recognizer: "Recognizer") -> "Recognizer":
        recognizer.pronouncer.check(lexicon, language, phones)
        return recognizer.for_aligning()

    status = _recognise(model, batch.recordings, recognise, prepare=prepare, **output)
    batch.faults.raise_summary()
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
