"""The phones and words of a whole data directory, with given weights, in one job or several."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json, write_json
from asrdnn.filenames import GRAPH_WORDS, HYPOTHESES, VOCABULARY, WORD_CTM, WORD_HYPOTHESES
from asrdnn.kaldi.tables import format_table
from asrdnn.lm.arpa import read_arpa
from asrdnn.lm.ngram import NGram, for_phones
from asrdnn.model.trained import phone_weights, word_weights
from asrdnn.progress import progress
from asrdnn.runner.job import Job, Shard
from asrdnn.runner.shards import in_shards
from asrdnn.search.phone_decoder import UNTUNED, Decoder
from asrdnn.steps.decode import Plan
from asrdnn.steps.posteriors import Posteriors, extractor_for
from asrdnn.transcripts.ctm import format_ctm
from asrdnn.transcripts.transcription import Segment

if TYPE_CHECKING:
    from asrdnn.steps.word_decoding import WordSearch

_TASK = "decoding"


@dataclass(frozen=True)
class Searches:
    """A model's search for phones and any for words, on one data directory."""

    job: Job
    plan: Plan
    posteriors: Posteriors
    kept: dict[str, Floats] = field(default_factory=dict)  # posteriors that tuning has computed

    @cached_property
    def lm(self) -> NGram:
        inventory, path = self.posteriors.model.description.inventory, self.plan.lm_file
        return for_phones(read_arpa(path), inventory.phones, inventory.silence, str(path))

    @cached_property
    def phones(self) -> Decoder:
        model = self.posteriors.model
        return Decoder(model.description.inventory, self.lm, model.log_priors, UNTUNED)

    @cached_property
    def words(self) -> "WordSearch | None":
        if not self.plan.graph:
            return None
        from asrdnn.steps.word_decoding import WordSearch

        return WordSearch(self.job, self.posteriors.model, self.plan.graph)

    def write(self, stored: Mapping[str, Any]) -> None:
        """`stored` is what tuning stores, or nothing."""
        job, features = self.job, self.posteriors.features
        write_json(job.scratch / f"{_TASK}.json", dict(stored))
        frames = sum(features.lengths) - sum(map(len, self.kept.values()))
        folders = in_shards(
            job, _TASK, len(features.keys), frames, lambda shard: self.write_shard(shard, stored)
        )
        for name in (path.name for path in folders[0].iterdir()):
            with (job.out / name).open("wb") as merged:
                merged.writelines((folder / name).read_bytes() for folder in folders)
        if self.plan.graph:
            shutil.copyfile(self.plan.graph / GRAPH_WORDS, job.out / VOCABULARY)

    def write_shard(self, shard: Shard, stored: Mapping[str, Any]) -> None:
        keys = shard.of(sorted(self.posteriors.features.keys))
        posteriors, framing = self.posteriors.only_for(keys), self.posteriors.features.facts.framing
        phones = self.phones.with_weights(phone_weights(stored))
        words = self.words.decoder(word_weights(stored)) if self.words else None
        names = (HYPOTHESES, "ctm", *((WORD_HYPOTHESES, WORD_CTM) if words else ()))
        with ExitStack() as stack:
            paths = {name: shard.folder(self.job) / name for name in names}
            files = {
                n: stack.enter_context(p.open("w", encoding="utf-8")) for n, p in paths.items()
            }

            def write(key: str, found: list[Segment], table: str, ctm: str) -> None:
                files[table].write(format_table({key: [segment.label for segment in found]}))
                files[ctm].write(format_ctm(key, found))

            for key in progress(keys, self.plan.data.folder.name, "utt"):
                own = self.kept[key] if key in self.kept else posteriors.of(key)
                write(key, phones.segments(own, framing), HYPOTHESES, "ctm")
                if words:
                    write(key, words.segments([own], framing).words, WORD_HYPOTHESES, WORD_CTM)


def write_shard(job: Job, plan: Plan, shard: Shard) -> None:
    if shard.task != _TASK:
        extractor_for(job, plan.model, plan.data).write_shard(job, shard)
        return
    stored = read_json(job.scratch / f"{_TASK}.json")
    settings = stored.get("model_settings", {})
    posteriors = Posteriors.compute(job, plan.model, plan.data, plan.feats, settings)
    Searches(job, plan, posteriors).write_shard(shard, stored)
