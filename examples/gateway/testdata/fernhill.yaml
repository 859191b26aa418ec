# A plant nursery lets its growers read the sensors of a bed and run the sprinklers.
tenant: fernhill
clients:
  - {name: tablet, active: true, prompt: The reader is wearing gloves; ask for few taps.}
toolsets:
  - name: glasshouse
    prompt: Read a bed before you water it.
    clients:
      - client: tablet
        customPrompt: {text: Give volumes in litres., mode: append}
        useClientPrompt: true
    correlation: {header: X-Round, secondaryHeader: "", strategy: both}
    discovery: full
    status: active
    payloadLog: {maxBytes: 8192, enabled: true}
    mappings:
      - mapping: irrigation
        include: [sampleBed, water]
        policy: growers
        target: controller
        auth: controller-login
        overrides:
          water: {policy: light-watering}
          sampleBed: {discovery: lazy, payloadLog: false}
policies:
  - {name: light-watering, when: "args.litres <= 40", roles: [grower, foreman]}
  - {name: growers, claims: {climate: [temperate]}, groups: [], roles: [grower, foreman], scopes: [beds.view]}
targets:
  - {name: controller, label: Fernhill irrigation, timeout: 20s, url: "https://controller.example/r4"}
authProfiles:
  - {name: controller-login, targets: [controller], type: bearer, secret: pump-key}
mappings:
  - name: irrigation
    source: {file: irrigation.yaml, type: openapi}
    endpoints:
      sampleBed:
        name: read_bed
        description: Measure how damp the soil of a bed is.
        provenance: {more: batch.rest, lastUpdated: batch.taken}
        request:
          site: {fromClaim: site}
          units: {fixed: metric}
          bed_ix: {as: bed}
          probe.dpt_cm: {as: depth}
        response:
          gate_code: {hide: true}
          "readings[].mst_pc": {as: moisture}
