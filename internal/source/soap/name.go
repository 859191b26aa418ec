package soap

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// The namespaces that SOAP itself uses.
const (
	envelope11 = "http://schemas.xmlsoap.org/soap/envelope/"
	envelope12 = "http://www.w3.org/2003/05/soap-envelope"
	instanceNS = "http://www.w3.org/2001/XMLSchema-instance"
	schemaNS   = "http://www.w3.org/2001/XMLSchema"
	xmlNS      = "http://www.w3.org/XML/1998/namespace"
	xmlnsNS    = "http://www.w3.org/2000/xmlns/"
	encoding11 = "http://schemas.xmlsoap.org/soap/encoding/"
	encoding12 = "http://www.w3.org/2003/05/soap-encoding"
)

// serializationNS is that of .NET's DataContractSerializer.
const serializationNS = "http://schemas.microsoft.com/2003/10/Serialization/"

// envelopes holds the namespace of each version's envelope.
var envelopes = map[string]string{"1.1": envelope11, "1.2": envelope12}

// localName is XML's NCName.
var localName = regexp.MustCompile(`^[` + nameStart + `][` + nameStart + `0-9.\x{B7}\x{300}-\x{36F}\x{203F}\x{2040}-]*$`)

const nameStart = `A-Za-z_\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}` +
	`\x{2070}-\x{218F}\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}`

// IsLocalName reports whether an element, an attribute or a type can be called
// name without it becoming markup or a namespace declaration.
func IsLocalName(name string) bool { return localName.MatchString(name) && name != "xmlns" }

func nameOf(n xml.Name) Name {
	if n.Space == "" {
		return Name(n.Local)
	}
	return Name("{" + n.Space + "}" + n.Local)
}

func (n Name) split() xml.Name {
	if end := strings.LastIndexByte(string(n), '}'); end > 0 && n[0] == '{' {
		return xml.Name{Space: string(n[1:end]), Local: string(n[end+1:])}
	}
	return xml.Name{Local: string(n)}
}

// valid reports that the name can be written.
func (n Name) valid() bool { return validName(n.split()) }

func validName(n xml.Name) bool {
	return IsLocalName(n.Local) && n.Space != xmlnsNS && writable(n.Space)
}

// writable reports that XML 1.0 has a way to write every character of text.
func writable(text string) bool { return !strings.ContainsFunc(text, unwritable) }

func unwritable(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}
