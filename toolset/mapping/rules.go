package mapping

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Rules say how one endpoint looks to a model. The zero value shows it as the
// API describes it.
//
// Fields are addressed by source path: names joined by dots, with [] for the
// items of an array, as in "addr.zip_cd", "orders[].ord_no" or "[].id". A response's
// headers are under "headers", as in "headers.ETag". A new
// rule whose path the description contradicts refuses the publish. Where it lists no
// fields for a response, any path is accepted, with the warning [PathsUnchecked].
//
// What rules hide stays hidden until a save says otherwise. One that leaves out
// a rule which [Field.Conceals] keeps it, and so does a republish that lacks its
// field or its endpoint. If an endpoint hides anything, each field that a
// republish adds to it gets a rule that is [Field.Withheld].
//
// A rule holds at every depth of a recursive schema, for whichever subtype or union branch
// stands at its path, and in a WSDL for an element's substitutes. In an error, and where a
// response departs from its description, a field is hidden or renamed by its name alone. Where
// nothing is described, a rule that hides also holds wherever its path's last two names recur.
type Rules struct {
	// Name is the endpoint's external name. The default is made from its key.
	Name        string `json:"name,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// ContentType chooses among the media types that the request body may have.
	ContentType string `json:"contentType,omitempty"`
	// Hints correct what the description says of the endpoint's effects.
	Hints StatedHints `json:"hints,omitzero"`

	Request  map[string]Field `json:"request,omitempty"`
	Response map[string]Field `json:"response,omitempty"`
	// Keep, if not empty, lists the only response fields that a model sees.
	// Saving nil leaves the stored list; an empty list ends it.
	Keep       []string   `json:"keep,omitzero"`
	Provenance Provenance `json:"provenance,omitzero"`

	// Gone is set by publishing.
	Gone Gone `json:"gone,omitzero"`
}

func (r Rules) validate() error {
	var problems problem.List
	if r.Name != "" {
		problems.Add("name", names.Identifier(r.Name))
	}
	problems.Add("hints", r.Hints.validate())
	checkFixed := func(side string, fields map[string]Field) {
		for _, path := range slices.Sorted(maps.Keys(fields)) {
			if fixed := fields[path].Fixed; len(fixed) > 0 && !json.Valid(fixed) {
				problems.Addf(side+"."+path+".fixed", "is not a JSON value; text needs double quotes around it")
			}
		}
	}
	checkFixed("request", r.Request)
	checkFixed("response", r.Response)
	return problems.Err()
}

// A Field is the rule for one field. At most one of As, Hide, Fixed and
// FromClaim is set. The zero Field is the rule "hide: false", which shows a
// field that is hidden or withheld.
type Field struct {
	// As is the name that the model sees.
	As string `json:"as,omitempty"`
	// Description replaces the API's own description of the field.
	Description string `json:"description,omitempty"`
	// Hide removes the field: it is not accepted in a request, and it is taken
	// out of a response.
	Hide bool `json:"hide,omitempty"`
	// Withheld is set by publishing, along with Hide, on a field that a republish
	// added and no admin has given a rule. Without Hide it is ignored.
	Withheld bool `json:"withheld,omitempty"`
	// Fixed is a JSON value that a request always carries, hidden from the model.
	Fixed json.RawMessage `json:"fixed,omitempty"`
	// FromClaim names the caller's custom claim that fills this request field,
	// hidden from the model. A caller without the claim is denied.
	FromClaim string `json:"fromClaim,omitempty"`
}

// Conceals reports whether the rule keeps its field from the model.
func (f Field) Conceals() bool { return f.Hide || len(f.Fixed) > 0 || f.FromClaim != "" }

// MarshalJSON spells out the zero Field, as {"hide":false}.
func (f Field) MarshalJSON() ([]byte, error) {
	if !f.Conceals() && f.As == "" && f.Description == "" {
		return []byte(`{"hide":false}`), nil
	}
	type plain Field
	return json.Marshal(plain(f))
}

// Provenance says where a response tells how fresh and how complete it is.
type Provenance struct {
	// LastUpdated is the source path of the time when the data last changed.
	LastUpdated string `json:"lastUpdated,omitempty"`
	// More is the source path of a field that signals a further page, by being
	// anything but absent, null, false, zero or empty. Its absence shows the last page
	// only in a response that is as described, since the field may have moved.
	More string `json:"more,omitempty"`
	// Complete declares that the endpoint always returns everything.
	Complete bool `json:"complete,omitempty"`
	// Next says how to get the next page. An API that sends a Link header needs none.
	Next NextPage `json:"next,omitzero"`
}

// NextPage ties a part of the response to the arguments for the next page, which a
// result then gives as provenance.next. A result is partial without them if they would be
// refused, would fetch the same page, or would not ask for all that a link does.
type NextPage struct {
	// Field is the source path of a cursor, an offset or a URL, as in "meta.cursor" or
	// "headers.X-Next-Page". Of the items of a list, the last counts. Unless
	// [Provenance.More] is set, it is also the sign of a further page.
	Field string `json:"field,omitempty"`
	// Argument is the source path of the argument that takes the field's value. It is
	// empty if the field holds the URL of the next page.
	Argument string `json:"argument,omitempty"`
}
