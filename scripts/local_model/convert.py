"""Downloads a SmolLM2 model and writes it as an 8-bit GGUF file: convert.py HUB_NAME OUTPUT.

llama.cpp's own converter needs PyTorch and a checkout of its source; one architecture needs neither.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy
from huggingface_hub import snapshot_download


def read_tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """The tensors of a bfloat16 safetensors file, as float32."""
    raw = numpy.memmap(path, mode="r")
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    for name, entry in json.loads(raw[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}; only BF16 is supported")
        begin, end = entry["data_offsets"]
        halves = raw[start + begin : start + end].view(numpy.uint16)
        yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def write_tensors(out: Any, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for source_name, values in read_tensors(folder / "model.safetensors"):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            # Rotary embedding pairs the two halves of a head there, and neighbouring rows here.
            values = (
                values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        if values.ndim == 1:
            out.add_tensor(name, values)
        else:
            out.add_tensor(name, gguf.quants.quantize(values, eight_bits), raw_dtype=eight_bits)


def write_vocabulary(out: Any, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out, quiet=True)
    out.add_add_bos_token(False)


def main(hub_name: str, target: Path) -> None:
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    folder = Path(snapshot_download(hub_name, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_text())
    unfinished = target.with_suffix(".part")
    out = gguf.GGUFWriter(unfinished, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    write_vocabulary(out, folder)
    write_tensors(out, folder, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    unfinished.rename(target)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
