"""The real detector classes of transformers with tiny random weights, saved as the hub has them."""

import torch
import transformers as tf

from qlcore.pack import BUILT_IN

WORDS = ["a", "dog", "cat", "lion", "teddy", "bear"]
LAYER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
DECODER = {"d_model": 32, "encoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "num_queries": 12}
SHORT_SIDE = {"size": {"shortest_edge": 128, "longest_edge": 256}}


def save_detector(family, folder):
    """The pack entry of a new detector of this family."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        kind, *parts = FAMILIES[family]()
    for part in parts:
        part.save_pretrained(folder)
    return {"kind": kind, "folder": str(folder)}


def _detr():
    backbone = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"])
    names = {0: "N/A", 1: "Dogs", 2: "teddy_bear"}
    config = tf.DetrConfig(backbone_config=backbone, id2label=names, decoder_layers=1, **DECODER)
    model = tf.DetrForObjectDetection(config)
    model.class_labels_classifier.bias.data[1] = 3
    return "transformers", model, tf.DetrImageProcessor(**SHORT_SIDE)


def _rt_detr():
    backbone = tf.RTDetrResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4])
    config = tf.RTDetrConfig(
        backbone_config=backbone,
        id2label={0: "dog", 1: "teddy bear"},
        encoder_in_channels=[8] * 3,
        encoder_hidden_dim=32,
        decoder_in_channels=[32] * 3,
        decoder_layers=1,
        **DECODER,
    )
    model = tf.RTDetrForObjectDetection(config)
    return "transformers", model, tf.RTDetrImageProcessor(size={"height": 128, "width": 128})


def _owlv2():
    tokenizer = tf.CLIPTokenizer.from_pretrained(BUILT_IN / "mini/sdxl/tokenizer", model_max_length=32)
    config = tf.Owlv2Config(
        text_config={**LAYER, "vocab_size": len(tokenizer), "max_position_embeddings": 32},
        vision_config={**LAYER, "image_size": 64, "patch_size": 16},
        projection_dim=32,
    )
    model = tf.Owlv2ForObjectDetection(config)
    for head in (model.box_head, model.class_head):
        for weight in head.parameters():
            weight.data.normal_(std=0.1)
    return "owlv2", model, tokenizer, tf.Owlv2ImageProcessor(size={"height": 64, "width": 64})


def _grounding_dino():
    # The model finds the ends of phrases by BERT's own token numbers.
    vocabulary = {f"[unused{number}]": number for number in range(1013) if number not in (0, 100, 101, 102, 103, 1012)}
    vocabulary |= {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103, ".": 1012}
    vocabulary |= {word: 1013 + number for number, word in enumerate(WORDS)}
    backbone = tf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4])
    config = tf.GroundingDinoConfig(
        backbone_config=backbone, text_config={**LAYER, "vocab_size": len(vocabulary)}, decoder_layers=2, **DECODER
    )
    model = tf.GroundingDinoForObjectDetection(config)
    return "grounding-dino", model, tf.BertTokenizer(vocabulary), tf.GroundingDinoImageProcessor(**SHORT_SIDE)


FAMILIES = {"detr": _detr, "rt-detr": _rt_detr, "owlv2": _owlv2, "grounding-dino": _grounding_dino}
