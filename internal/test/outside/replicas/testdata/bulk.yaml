openapi: 3.0.3
info: {title: Bulk, version: "1"}
paths:
  /read:
    get:
      operationId: read
      parameters:
        - {name: gzip, in: query, schema: {type: boolean}}
      responses:
        "200": {description: Everything.}
  /export:
    post:
      operationId: export
      responses:
        "200": {description: Everything.}
  /store:
    post:
      operationId: store
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                items:
                  type: array
                  items:
                    oneOf:
                      - {type: object, properties: {a: {type: integer}}}
                      - {type: string}
      responses:
        "200": {description: Stored.}
