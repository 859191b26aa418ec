package mapping

import "encoding/json"

// SOAP binds an endpoint's arguments to a SOAP envelope. Package wsdl makes it.
type SOAP struct {
	// Version is "1.1" or "1.2".
	Version string `json:"version"`
	Action  string `json:"action,omitempty"`
	// Element is the first element of the request's body, as "{namespace}name".
	Element string `json:"element"`
	// Headers are the arguments that travel in the envelope's header.
	Headers []SOAPHeader `json:"headers,omitempty"`
	// Layout says how arguments and results are written as XML, with the help of
	// [API.XMLTypes]. Its form is not part of this package's API.
	Layout json.RawMessage `json:"layout"`
}

// A SOAPHeader is an argument that is a header block.
type SOAPHeader struct {
	// Argument is its name in the endpoint's input, and Name its element's local name.
	Argument string `json:"argument"`
	Name     string `json:"name"`
}
