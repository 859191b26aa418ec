openapi: 3.1.0
info: {title: Loans, version: "7"}
paths:
  /patrons/{card_nr}:
    get:
      operationId: readPatron
      parameters:
        - {name: card_nr, in: path, required: true, schema: {type: string}}
        - {name: branch, in: query, schema: {type: string}}
        - {name: lang, in: query, schema: {type: string}}
      responses:
        "200":
          description: The member, with what is on loan.
          content:
            application/json:
              schema:
                type: object
                properties:
                  pin: {type: string}
                  email: {type: string}
                  items: {type: array, items: {type: object, properties: {bar_cd: {type: string}}}}
                  sync: {type: object, properties: {as_of: {type: string}, cursor: {type: string}}}
  /renewals:
    post:
      operationId: renew
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [days]
              properties:
                ledger: {type: number}
                days: {type: number, maximum: 60}
                reason: {type: string, enum: [ill, away]}
      responses: {"204": {description: Renewed.}}
