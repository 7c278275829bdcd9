# yaml-language-server: $schema=../../generated/rlxops_generated/spec.schema.json#/definitions/matrix
version: 1
summary: >
  The variables that TensorSharp sweeps, with its back ends and features. The models are examples,
  one for each family. The command is yours to give.

axes:
  model:
    - {id: gptoss, family: gptoss}
    - {id: qwen35, family: qwen35}
    - {id: qwen35moe, family: qwen35moe}
    - {id: qwen3next, family: qwen3next}
    - {id: nemotron_h, family: nemotron_h}
    - {id: gemma4, family: gemma4}
    - {id: mistral3, family: mistral3}
  backend: [cpu, ggml_cpu, ggml_metal, ggml_cuda, cuda, mlx]
  feature:
    - {id: pp512, kind: SyntheticPrefill}
    - {id: pp2048, kind: SyntheticPrefill}
    - {id: tg128, kind: SyntheticDecode}
    - {id: short_text, kind: Text}
    - {id: long_text, kind: Text}
    - {id: uploaded_text, kind: UploadedText}
    - {id: multi_turn, kind: MultiTurn}
    - {id: tools, kind: Tools}
    - {id: thinking, kind: Thinking}
    - {id: image, kind: Image}
    - {id: audio, kind: Audio}
    - {id: video, kind: Video}

variables:
  TS_GPTOSS_BATCHED:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Run GPT OSS sequences as one batch.
    applies_to: >
      model.family.lower() == "gptoss"
      and feature.kind in ["Text", "UploadedText", "MultiTurn", "SyntheticDecode"]
  TS_QWEN35_BATCHED:
    category: BatchedForward
    values: [0, 1]
    default: 1
    notes: Batch Qwen 3.5 and 3.6 with paged attention; 0 swaps the KV cache per sequence.
    applies_to: model.family.lower().startswith("qwen35") or model.family.lower() == "qwen3next"
  TS_QWEN35_BATCHED_GDN_NATIVE:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Use the native kernel for batched GatedDeltaNet.
    applies_to: model.family.lower().startswith("qwen35") or model.family.lower() == "qwen3next"
  TS_NEMOTRON_BATCHED:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Run Nemotron-H sequences as one batch.
    applies_to: model.family.lower().startswith("nemotron")
  TS_GEMMA4_BATCHED:
    category: BatchedForward
    values: [0, 1]
    default: 1
    notes: Run Gemma 4 sequences as one batch.
    applies_to: model.family.lower() == "gemma4"
  TS_NEMOTRON_MAMBA2_BATCHED_NATIVE:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Use the native kernel for a batched Mamba2 step.
    applies_to: model.family.lower().startswith("nemotron")
  TS_BATCHED_N1_FAST_PATH:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Take the scheduler's shortcut for a batch of one.
  TS_SCHED_DISABLE_BATCHED:
    category: BatchedForward
    values: [0, 1]
    default: 0
    notes: Schedule one sequence at a time, as the older scheduler did.
  KV_CACHE_DTYPE:
    category: KvCache
    values: [f32, f16, q8_0]
    default: f32
    notes: The number format that the KV cache is stored in.
  TS_KV_PAGED_QUANT_BITS:
    category: KvCache
    values: [0, 4, 8]
    default: 0
    notes: Bits per value in the quantized paged KV cache; 0 leaves it unquantized.
  MAX_CONTEXT:
    category: Context
    values: [4096, 8192, 16384]
    notes: The longest context allowed; unset, the model decides.
    applies_to: feature.id in ["long_text", "uploaded_text"]
  TS_PREFILL_CHUNK:
    category: Prefill
    values: [256, 512, 1024]
    notes: Tokens per prefill chunk; unset, the architecture decides.
    applies_to: >
      (model.family.lower() == "gptoss" or model.family.lower().startswith("qwen35") or model.family.lower() == "qwen3next")
      and feature.kind in ["UploadedText", "Text", "SyntheticPrefill"]
      and feature.id in ["long_text", "uploaded_text", "pp2048"]
  GDN_DISABLE_CHUNKED_PREFILL:
    category: Prefill
    values: [0, 1]
    default: 0
    notes: Prefill GatedDeltaNet in one piece.
    applies_to: model.family.lower() == "qwen3next"
  TS_GGML_ASYNC_COMPUTE:
    category: Prefill
    values: [0, 1]
    default: 0
    notes: Submit GGML work without waiting for it.
    applies_to: backend.id.lower().startswith("ggml")
  VIDEO_SAMPLE_FPS:
    category: Multimodal
    values: [1, 2]
    default: 1
    notes: How many frames are taken from each second of a video.
    applies_to: feature.kind == "Video"
  VIDEO_MAX_FRAMES:
    category: Multimodal
    values: [8, 16]
    notes: The most frames taken from one video; unset or 0, there is no limit.
    applies_to: feature.kind == "Video"
  TS_NEMOTRON_IMAGE_MAX_TILES:
    category: Multimodal
    values: [4, 8, 12]
    notes: The most tiles an image is cut into; unset, the architecture decides.
    applies_to: model.family.lower().startswith("nemotron") and feature.kind == "Image"
  TS_MLX_BATCHED_MOE_DECODE:
    category: MLX
    values: [0, 1]
    default: 0
    notes: Decode mixture-of-experts layers with the batched MLX kernel.
    applies_to: backend.id == "mlx" and model.family.lower().startswith("qwen35")
  TS_MLX_DEVICE_ROUTER:
    category: MLX
    values: [0, 1]
    default: 0
    notes: Choose experts on the device.
    applies_to: backend.id == "mlx" and model.family.lower().startswith("qwen35")
  TS_MLX_PIPELINED_DECODE:
    category: MLX
    values: [0, 1]
    default: 1
    notes: Keep greedy decoding on the device; 0 syncs with the host after each token.
    applies_to: backend.id == "mlx" and feature.kind != "SyntheticPrefill"
  TS_MLX_DEVICE_KV_COPY:
    category: MLX
    values: [0, 1]
    default: 1
    notes: Write KV entries without leaving the device.
    applies_to: backend.id == "mlx"
  TS_MLX_QWEN35_GDN_PACKED_KERNELS:
    category: MLX
    values: [0, 1]
    default: 0
    notes: Use the packed GatedDeltaNet kernels.
    applies_to: >
      backend.id == "mlx"
      and (model.family.lower().startswith("qwen35") or model.family.lower() == "qwen3next")
