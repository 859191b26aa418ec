openapi: 3.1.0
info: {title: Irrigation controller, version: "4"}
servers: [{url: "https://controller.invalid/r3"}]
paths:
  /beds/{bed_ix}/sample:
    post:
      operationId: sampleBed
      parameters:
        - {name: bed_ix, in: path, required: true, schema: {type: string}}
        - {name: site, in: query, schema: {type: string}}
        - {name: units, in: query, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                probe: {type: object, properties: {dpt_cm: {type: string}}}
      responses:
        "200":
          description: What the probes measured.
          content:
            application/json:
              schema:
                type: object
                properties:
                  gate_code: {type: string}
                  readings: {type: array, items: {type: object, properties: {mst_pc: {type: string}}}}
                  batch: {type: object, properties: {taken: {type: string}, rest: {type: string}}}
  /waterings:
    post:
      operationId: water
      summary: Run the sprinklers over dry soil.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [litres], properties: {litres: {type: integer}}}
      responses:
        "200": {description: The valves are open.}
