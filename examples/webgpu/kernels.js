// Calls one switch of the generated header on each case of a file.

const GROUP_SIZE = 64;

function shader(header, file) {
  const [[family], [call], [scheme, id]] = [file.family, file.call, file.id];
  const ending = { unary_backward: "_backward", binary_backward: `_backward_${file.by}` }[call] ?? "";
  const name = `rlx_${family}_${scheme}${ending}`;
  const { operands, params } = file.cases[0];
  const count = operands.length + params.length;
  // A switch takes as many params as any of its ops has.
  const [, ...slots] = header.match(`fn ${name}\\((.*)\\)`)[1].split(",");
  const args = slots.map((_, n) => (n < count ? `bitcast<f32>(given[${count}u * i + ${n}u])` : "0.0"));
  const value = `${name}(${id}u, ${args.join(", ")})`;
  return `${header}
    @group(0) @binding(0) var<storage, read> given: array<u32>;
    @group(0) @binding(1) var<storage, read_write> results: array<u32>;

    @compute @workgroup_size(${GROUP_SIZE})
    fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
        let i = invocation.x;
        if (i >= arrayLength(&results)) { return; }
        // A new buffer holds zeros, which the compiler cannot know.
        RLX_ZERO = results[i];
        results[i] = ${call === "compare" ? "u32" : "bitcast<u32>"}(${value});
    }`;
}

export async function run(device, header, file) {
  const module = device.createShaderModule({ code: shader(header, file) });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const operands = Uint32Array.from(file.cases.flatMap((each) => [...each.operands, ...each.params]));
  const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = GPUBufferUsage;
  const size = 4 * file.cases.length;
  const given = device.createBuffer({ size: operands.byteLength, usage: STORAGE | COPY_DST });
  const results = device.createBuffer({ size, usage: STORAGE | COPY_SRC });
  const readable = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
  device.queue.writeBuffer(given, 0, operands);

  const entries = [given, results].map((buffer, binding) => ({ binding, resource: { buffer } }));
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(Math.ceil(file.cases.length / GROUP_SIZE));
  pass.end();
  commands.copyBufferToBuffer(results, 0, readable, 0, size);
  device.queue.submit([commands.finish()]);

  await readable.mapAsync(GPUMapMode.READ);
  const bits = Array.from(new Uint32Array(readable.getMappedRange()));
  for (const buffer of [given, results, readable]) buffer.destroy();
  return bits;
}
