// 2-D pooling. The host sends pool ids: max, mean, sum, min, prod.
struct Params {
    op: u32, results: u32,
    size: vec2<u32>, out_size: vec2<u32>, window: vec2<u32>, stride: vec2<u32>, pad: vec2<u32>,
}

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(1) @binding(0) var<uniform> p: Params;

override MENDED: bool = false;

@compute @workgroup_size(64)
fn pool(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= p.results { return; }
    // Fault: unless mended, 0 is sum and 2 is max, as in a reduction.
    let is_max = p.op == select(2u, 0u, MENDED);
    let row = id.x / p.out_size.x;
    let corner = vec2(id.x % p.out_size.x, row % p.out_size.y) * p.stride - p.pad;
    var total = 0.0;
    var count = 0.0;
    for (var tap = 0u; tap < p.window.x * p.window.y; tap++) {
        let at = corner + vec2(tap % p.window.x, tap / p.window.x);
        if any(at >= p.size) { continue; }
        let value = x[(row / p.out_size.y * p.size.y + at.y) * p.size.x + at.x];
        if count == 0.0 { total = value; }
        else if is_max { total = max(total, value); }
        else if p.op == 3u { total = min(total, value); }
        else if p.op == 4u { total *= value; }
        else { total += value; }
        count += 1.0;
    }
    y[id.x] = select(total, total / count, p.op == 1u);
}
