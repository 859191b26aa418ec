openapi: 3.0.3
info: {title: Probe, version: "1"}
paths:
  /basic: {get: {operationId: basic, responses: {"200": {description: OK}}}}
  /header: {get: {operationId: header, responses: {"200": {description: OK}}}}
  /query: {get: {operationId: query, responses: {"200": {description: OK}}}}
  /cookie: {get: {operationId: cookie, responses: {"200": {description: OK}}}}
  /oauth: {get: {operationId: oauth, responses: {"200": {description: OK}}}}
  /exchange: {get: {operationId: exchange, responses: {"200": {description: OK}}}}
  /mtls: {get: {operationId: mtls, responses: {"200": {description: OK}}}}
