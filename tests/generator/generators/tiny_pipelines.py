"""The real diffusers pipelines with a few thousand random weights, saved as an operator's models would be."""

import diffusers
import tokenizers
import torch
import transformers

from neuse_generator.generators.pipelines import Weights

TEXT = 16  # the width of the text encoders


def _tokenizer():
    words = ["<pad>", "</s>", "<unk>", "red", "green", "blue", "then"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>")


def _text(family="T5"):
    config = getattr(transformers, f"{family}Config")(
        vocab_size=8, d_model=TEXT, d_kv=4, d_ff=16, num_layers=1, num_heads=2
    )
    return {"tokenizer": _tokenizer(), "text_encoder": getattr(transformers, f"{family}EncoderModel")(config)}


def cogvideox(from_image):
    transformer = diffusers.CogVideoXTransformer3DModel(
        num_attention_heads=1,
        attention_head_dim=16,
        in_channels=8 if from_image else 4,
        out_channels=4,
        time_embed_dim=4,
        text_embed_dim=TEXT,
        num_layers=1,
        use_rotary_positional_embeddings=True,
    )
    vae = diffusers.AutoencoderKLCogVideoX(
        block_out_channels=(4, 4, 4, 4), latent_channels=4, layers_per_block=1, norm_num_groups=2
    )
    kind = diffusers.CogVideoXImageToVideoPipeline if from_image else diffusers.CogVideoXPipeline
    return kind(transformer=transformer, vae=vae, scheduler=diffusers.CogVideoXDDIMScheduler(), **_text())


def _wan_transformer(channels, **more):
    return diffusers.WanTransformer3DModel(
        num_attention_heads=1,
        attention_head_dim=12,
        in_channels=channels,
        text_dim=TEXT,
        freq_dim=8,
        ffn_dim=16,
        num_layers=1,
        **more,
    )


def _wan_parts(**vae):
    return {
        "vae": diffusers.AutoencoderKLWan(base_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1, **vae),
        "scheduler": diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True),
        **_text("UMT5"),
    }


def wan_5b():
    parts = _wan_parts(in_channels=12, out_channels=12, patch_size=2, is_residual=True, scale_factor_spatial=16)
    return diffusers.WanPipeline(transformer=_wan_transformer(16), expand_timesteps=True, **parts)


def wan_a14b(from_image):
    kind, channels = (diffusers.WanImageToVideoPipeline, 36) if from_image else (diffusers.WanPipeline, 16)
    experts = {"transformer": _wan_transformer(channels), "transformer_2": _wan_transformer(channels)}
    return kind(boundary_ratio=0.875, **experts, **_wan_parts())


def wan_14b(keyframes):
    if not keyframes:
        return diffusers.WanPipeline(transformer=_wan_transformer(16), **_wan_parts())
    config = transformers.CLIPVisionConfig(
        hidden_size=4, intermediate_size=8, num_hidden_layers=2, num_attention_heads=1, image_size=8, patch_size=4
    )
    tokens = 2 * 5 if keyframes == 2 else None  # each image is four patches and a class token
    return diffusers.WanImageToVideoPipeline(
        transformer=_wan_transformer(36, image_dim=4, added_kv_proj_dim=12, pos_embed_seq_len=tokens),
        image_encoder=transformers.CLIPVisionModel(config),
        image_processor=transformers.CLIPImageProcessor(size=8, crop_size=8),
        **_wan_parts(),
    )


def ltx():
    transformer = diffusers.LTXVideoTransformer3DModel(
        in_channels=8,
        out_channels=8,
        num_attention_heads=2,
        attention_head_dim=8,
        cross_attention_dim=16,
        num_layers=1,
        caption_channels=TEXT,
    )
    vae = diffusers.AutoencoderKLLTXVideo(
        latent_channels=8,
        block_out_channels=(8, 8, 8, 8),
        decoder_block_out_channels=(8, 8, 8, 8),
        layers_per_block=(1,) * 5,
        decoder_layers_per_block=(1,) * 5,
        timestep_conditioning=True,
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    return diffusers.LTXPipeline(transformer=transformer, vae=vae, scheduler=scheduler, **_text())


def omnigen():
    layers = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 4, "num_key_value_heads": 4}
    positions = {"pos_embed_max_size": 64, "rope_scaling": {"long_factor": [1, 1], "short_factor": [1, 1]}}
    transformer = diffusers.OmniGenTransformer2DModel(
        num_layers=1, pad_token_id=0, vocab_size=8, time_step_dim=4, **layers, **positions
    )
    vae = diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(4,) * 4,
        norm_num_groups=1,
        sample_size=1024,
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(invert_sigmas=True, num_train_timesteps=1)
    return diffusers.OmniGenPipeline(transformer=transformer, vae=vae, scheduler=scheduler, tokenizer=_tokenizer())


BUILDERS = {
    Weights.COGVIDEOX_TEXT: lambda: cogvideox(False),
    Weights.COGVIDEOX_IMAGE: lambda: cogvideox(True),
    Weights.WAN_5B: wan_5b,
    Weights.WAN_A14B_TEXT: lambda: wan_a14b(False),
    Weights.WAN_A14B_IMAGE: lambda: wan_a14b(True),
    Weights.WAN_14B_TEXT: lambda: wan_14b(0),
    Weights.WAN_14B_IMAGE: lambda: wan_14b(1),
    Weights.WAN_14B_LAST_FRAME: lambda: wan_14b(2),
    Weights.LTX: ltx,
}


def save(folder, builders=BUILDERS):
    """Return the settings that put the saved pipelines in the place of the real ones."""
    torch.manual_seed(0)
    for weights, build in builders.items():
        build().save_pretrained(folder / weights.name)
    return {
        "NEUSE_DIFFUSERS_WEIGHTS": ",".join(f"{weights}={folder / weights.name}" for weights in builders),
        "NEUSE_DIFFUSERS_SIZES": "64x32,32x64",
        "NEUSE_DIFFUSERS_STEPS": "2",
        "HF_HUB_OFFLINE": "1",
    }
