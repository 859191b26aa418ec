openapi: 3.0.3
info: {title: Shop, version: "1"}
paths:
  /orders/{ord_no}:
    get:
      operationId: getOrder
      summary: Read an order
      parameters:
        - {name: ord_no, in: path, required: true, schema: {type: integer}}
        - {name: branch, in: query, schema: {type: string}}
        - {name: tags, in: query, style: pipeDelimited, explode: false, schema: {type: array, items: {type: string}}}
        - {name: X-Channel, in: header, schema: {type: string}}
      responses:
        "200": {description: The order, content: {application/json: {schema: {$ref: "order.yaml#/Order"}}}}
  /refunds:
    post:
      operationId: refund
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [amt], properties: {amt: {type: number}}}}
          application/x-www-form-urlencoded: {schema: {type: object, required: [amt], properties: {amt: {type: number}}}}
      responses:
        "200": {description: The order, content: {application/json: {schema: {$ref: "order.yaml#/Order"}}}}
  /orders:
    delete: {operationId: purge, responses: {"200": {description: Done}}}
    get: {operationId: list, responses: {"200": {description: The orders}}}
