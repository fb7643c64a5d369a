import pytest
import torch

WIDTH = 16


@pytest.fixture(scope="session")
def random_encoder(tmp_path_factory):
    """Saves a tiny model of a family as its publishers do, and returns its folder."""
    import transformers as hub

    wav2vec = {
        **{"hidden_size": WIDTH, "num_hidden_layers": 4, "num_attention_heads": 2},
        **{"intermediate_size": 32, "conv_dim": (8,) * 7, "vocab_size": 8},
        **{"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2},
    }
    stable = wav2vec | {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}
    whisper = {
        **{"d_model": WIDTH, "encoder_layers": 4, "decoder_layers": 1, "num_mel_bins": 128},
        **{"encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 32},
    }
    families = {
        "wav2vec2": lambda: hub.Wav2Vec2ForCTC(hub.Wav2Vec2Config(**wav2vec)),
        "xls-r": lambda: hub.Wav2Vec2ForPreTraining(hub.Wav2Vec2Config(**stable)),
        "mms": lambda: hub.Wav2Vec2ForCTC(hub.Wav2Vec2Config(**stable, adapter_attn_dim=4)),
        "hubert": lambda: hub.HubertModel(hub.HubertConfig(**wav2vec)),
        "wavlm": lambda: hub.WavLMModel(hub.WavLMConfig(**wav2vec)),
        "wavlm-large": lambda: hub.WavLMModel(hub.WavLMConfig(**stable)),
        "whisper": lambda: hub.WhisperForConditionalGeneration(hub.WhisperConfig(**whisper)),
    }

    def save(family, seed=0, folder=None):
        torch.manual_seed(seed)
        folder = folder or tmp_path_factory.mktemp(family)
        families[family]().save_pretrained(folder)
        return folder

    return save


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
