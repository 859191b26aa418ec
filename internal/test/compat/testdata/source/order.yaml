Order:
  type: object
  properties:
    ord_no: {type: integer}
    pin: {type: string}
    changed: {type: string}
    next: {type: string}
    parent: {$ref: "#/Order"}
