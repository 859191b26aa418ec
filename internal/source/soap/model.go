// Package soap turns JSON arguments into SOAP envelopes, and envelopes back into
// JSON, by a model of the XML that package wsdl derives from a description.
//
// The model is stored with a mapping, so its JSON form must stay readable.
package soap

// A Name is an XML name: "{namespace}local", or "local" if it has no namespace.
type Name string

// Types are the types of one API, by an ID of the importer's choosing. They are
// the content of mapping.API.XMLTypes. Each of [Kinds] is also the ID of a plain type
// of that kind.
type Types map[string]*Type

// A Kind is the JSON type that a piece of XML text stands for.
type Kind string

// The kinds. A number that JSON cannot hold, such as INF, is read as a string.
const (
	String  Kind = "string"
	Integer Kind = "integer"
	Decimal Kind = "decimal" // a number, written without an exponent
	Float   Kind = "float"
	Boolean Kind = "boolean"
	// QName is a string in the form of a [Name].
	QName Kind = "qname"
	// Any is xs:anyType: any JSON, with an object's members as child elements.
	Any Kind = "any"
)

// These are strings that are read in their own ways. Each needs an entry in [Types].
const (
	// Line has a space for each tab and line break, and Token single spaces between its words only.
	Line  Kind = "line"
	Token Kind = "token"
	// Base64 and Hex are binary data, which an attachment is encoded as.
	Base64 Kind = "base64"
	Hex    Kind = "hex"
	// SwaRef is a URI that stands for an attachment.
	SwaRef Kind = "swaRef"
)

// Kinds returns those that need no entry in [Types].
func Kinds() []Kind { return []Kind{String, Integer, Decimal, Float, Boolean, QName, Any} }

// TypeMember is the member of an object that names its derived type, by a key
// of [Type.Derived]. It stands for xsi:type.
const TypeMember = "xsiType"

// NilMember is true in the object of a nil element that has attributes. If the
// element could hold only text, its [Type.Text] is null instead.
const NilMember = "xsiNil"

// A Type says how one JSON value is written as the attributes and content of an
// element. Inheritance and groups are already folded in.
//
// Its JSON form is an array if it has Dimensions, a bare value if it has a Value but
// no Text, and otherwise an object.
type Type struct {
	// Name is set if the type is one that xsi:type can name.
	Name Name `json:"name,omitempty"`
	// Value is the kind of the element's text, if it has any. With List, the text is
	// many of them between spaces, and the JSON is an array.
	Value Kind `json:"value,omitempty"`
	List  bool `json:"list,omitempty"`
	// Text is the member that holds the text, beside attributes or in mixed content.
	Text       string      `json:"text,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	Content    *Particle   `json:"content,omitempty"`
	// Derived holds the IDs of every type that may stand in for this one, however
	// distant, by the value of [TypeMember] that selects it. Their JSON forms are objects.
	Derived map[string]string `json:"derived,omitempty"`

	// Encoded reports that its elements are written by [Layout.Encoding], and so name their type.
	Encoded bool `json:"encoded,omitempty"`
	// Dimensions is set for a SOAP array, whose Content is the element of its items.
	Dimensions int `json:"dimensions,omitempty"`
	// Map marks an [ApacheMap], whose JSON form is an object with any members.
	Map bool `json:"map,omitempty"`
}

// An Attribute is a member of an object that is written as an XML attribute.
type Attribute struct {
	Member string `json:"member"`
	Name   Name   `json:"name"`
	// Type is the ID of a type whose JSON form is a bare value.
	Type string `json:"type"`
	// Default is what a response means by leaving it out.
	Default *string `json:"default,omitempty"`
}

// Unbounded is the [Particle.Max] that sets no limit.
const Unbounded = -1

// A Particle is a part of a content model. Exactly one of Element, Wildcard,
// Sequence and Choice is set, or none for an empty sequence. xs:all is a Sequence,
// and a substitution group a Choice.
//
// Groups leave no trace in JSON: their elements are members of the one object.
// Where a group repeats, its members are arrays, with an item for each repetition.
type Particle struct {
	Min int `json:"min,omitempty"`
	// Max is at least 1, or [Unbounded].
	Max      int        `json:"max"`
	Element  *Element   `json:"element,omitempty"`
	Wildcard *Wildcard  `json:"wildcard,omitempty"`
	Sequence []Particle `json:"sequence,omitempty"`
	Choice   []Particle `json:"choice,omitempty"`
}

// An Element is a member of an object that is written as child elements. One
// that occurs at several places of a content model has the same Member and
// Repeated at each.
type Element struct {
	Member string `json:"member"`
	Name   Name   `json:"name"`
	Type   string `json:"type"`
	// Nillable lets the JSON be null, which is xsi:nil.
	Nillable bool `json:"nillable,omitempty"`
	// Repeated reports that the member is an array with an item for each element.
	Repeated bool `json:"repeated,omitempty"`
	// Default is what a response means by leaving it empty.
	Default *string `json:"default,omitempty"`
}

// A Wildcard is xs:any. It takes the members that the type does not declare, each
// as an element of kind [Any]. A member's name may be a [Name] with a namespace.
type Wildcard struct {
	// Namespace is for members whose names have none.
	Namespace string `json:"namespace,omitempty"`
}

// A Layout is the XML of one operation. It is the content of mapping.SOAP.Layout.
type Layout struct {
	Request Message `json:"request"`
	// Headers are the arguments that are written as header blocks.
	Headers []Element `json:"headers,omitempty"`
	// Uploads are the arguments that are sent as the parts of a MIME binding.
	Uploads []Upload `json:"uploads,omitempty"`
	// Response is nil for a one-way operation.
	Response *Message `json:"response,omitempty"`
	// ResponseHeaders are the header blocks that a response is declared to have.
	ResponseHeaders []Element `json:"responseHeaders,omitempty"`
	// Faults are the elements that a fault's detail is declared to hold.
	Faults []Element `json:"faults,omitempty"`

	// Encoding is set if any of the operation's messages is encoded.
	Encoding Encoding `json:"encoding,omitempty"`
	// Addressing is set if a request has the header blocks of WS-Addressing, and
	// Timestamp if it has one of WS-Security.
	Addressing Addressing `json:"addressing,omitempty"`
	Timestamp  bool       `json:"timestamp,omitempty"`
}

// An Upload is an argument that is sent as an attachment.
type Upload struct {
	Member string `json:"member"`
	// Part is its name in the description.
	Part string `json:"part"`
	// MediaTypes are those that it may have, such as image/png or image/*.
	MediaTypes []string `json:"mediaTypes,omitempty"`
	// Text reports that the argument is the content itself, and not its base64.
	Text bool `json:"text,omitempty"`
}

// A Message is the content of an envelope's Body.
type Message struct {
	// Wrapper is the Body's one element, and Type is that element's. Without a
	// Wrapper, Type is the Body's own, and has an element for each part.
	Wrapper Name   `json:"wrapper,omitempty"`
	Type    string `json:"type"`
	// Member, in a request, is the one argument that holds the wrapper's value.
	// Without it, the arguments other than headers are that value.
	Member string `json:"member,omitempty"`
	// Attachments, in a response, are those of Type's elements that stand for the
	// parts of a MIME binding, by their local names.
	Attachments []string `json:"attachments,omitempty"`
}
