package mapping

import "encoding/json"

// Gone records the fields, or the whole endpoint, that a mapping has rules for but that a new version
// of its description no longer has. Such rules stay stored and in force. Publishing sets it. A stated
// value is accepted only where the gateway has no record of its own, so that an export can be applied
// to another gateway.
type Gone struct {
	// Fields are the source paths that match nothing.
	Fields []string `json:"fields,omitempty"`
	// Operation is set if the endpoint itself has gone, as in "GET /customers/{id}".
	// One that arrives with this method and path gets the rules, whatever its key.
	Operation string `json:"operation,omitempty"`
	// Outline is the fields that the endpoint showed, so that any others are withheld
	// when it returns. Its form is not part of this package's API.
	Outline json.RawMessage `json:"outline,omitempty"`
}

// A Rename is an endpoint's key, or the name of one of its path variables, that a
// republish changed. Rules that are stated under the former name apply to the present one.
type Rename struct {
	// Endpoint is the present key. Argument is the variable's present name, or
	// empty if it is the key that changed.
	Endpoint string `json:"endpoint"`
	Argument string `json:"argument,omitempty"`
	From     string `json:"from"`
}

// A Warning is something about a mapping's field rules that wants an admin's
// attention, but does not stop the mapping from being saved. An auth profile has them too.
type Warning struct {
	Kind WarningKind `json:"kind"`
	// Endpoint is empty if the warning is about [Mapping.Hide].
	Endpoint string `json:"endpoint"`
	Message  string `json:"message"`
}

// A WarningKind is a condition that a mapping can be warned of.
type WarningKind string

// The kinds of warning. The last two are about one save, and are only in what that returns.
const (
	// FieldsWithheld: a republish added fields to an endpoint that hides something.
	FieldsWithheld WarningKind = "withheld"
	// RulesGone: rules are for fields, or for an endpoint, that the description lacks.
	RulesGone WarningKind = "gone"
	// EndpointBlocked: no request can be made under the rules, so the endpoint's tools are denied.
	EndpointBlocked WarningKind = "blocked"
	// PathsUnchecked: rules are for a part of a response that the description leaves open.
	PathsUnchecked WarningKind = "unchecked"
	// NameUnmatched: no response is described as having a field that [Mapping.Hide] names.
	NameUnmatched WarningKind = "unmatched"
	// RulesOverruled: an endpoint's rules would show a field that [Mapping.Hide] names.
	RulesOverruled WarningKind = "overruled"
	// RulesUnstated: the save left out rules that hide something, and they were kept.
	RulesUnstated WarningKind = "unstated-rule"
	// FieldsShown: the save showed fields that were hidden.
	FieldsShown WarningKind = "shown"
)
