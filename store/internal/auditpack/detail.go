package auditpack

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A detail has the fields that no query filters by, since a driver costs by the
// column. Each that is set is a tag, a length as a uvarint, and that many bytes. Unlike
// JSON, that keeps any bytes. A reader skips the tags that it does not know.
const (
	tagKeyName      = 'k'
	tagKind         = 't'
	tagVia          = 'v'
	tagEndpoint     = 'e'
	tagResultSize   = 'z'
	tagCalls        = 'n'
	tagSource       = 's'
	tagRetrievedAt  = 'r'
	tagLastUpdated  = 'u'
	tagCompleteness = 'c'

	// tagClaims has no bytes, and comes before the rest. A list repeats its tag.
	tagClaims   = 'C'
	tagRole     = 'R'
	tagScope    = 'S'
	tagGroup    = 'G'
	tagOmitted  = 'O'
	tagWithheld = 'W'
	tagCustom   = 'N' // a claim's name, which its values follow
	tagValue    = 'V'
)

type detail []byte

func (d detail) list(tag byte, texts ...string) detail {
	for _, text := range texts {
		d = append(binary.AppendUvarint(append(d, tag), uint64(len(text))), text...)
	}
	return d
}

func (d detail) text(tag byte, text string) detail {
	if text == "" {
		return d
	}
	return d.list(tag, text)
}

func (d detail) number(tag byte, n int) detail {
	if n == 0 {
		return d
	}
	return d.list(tag, strconv.Itoa(n))
}

// AppendDetail appends the detail of r.
func AppendDetail(b []byte, r *payloadlog.Record) []byte {
	p := &r.Provenance
	d := detail(b).
		text(tagKeyName, r.KeyName).text(tagKind, r.Kind).text(tagVia, r.Via).text(tagEndpoint, r.Endpoint).
		number(tagResultSize, r.ResultSize).number(tagCalls, r.Calls).
		text(tagSource, p.Source).text(tagRetrievedAt, p.RetrievedAt).text(tagLastUpdated, p.LastUpdated).text(tagCompleteness, p.Completeness)
	c := r.Claims
	if c == nil {
		return d
	}
	d = d.list(tagClaims, "").list(tagRole, c.Roles...).list(tagScope, c.Scopes...).list(tagGroup, c.Groups...).
		list(tagOmitted, c.Omitted...).list(tagWithheld, c.Withheld...)
	if len(c.Custom) > 0 {
		for _, name := range slices.Sorted(maps.Keys(c.Custom)) {
			d = d.list(tagCustom, name).list(tagValue, c.Custom[name]...)
		}
	}
	return d
}

// ReadDetail sets the fields of r that d has, and reports whether d is whole.
func ReadDetail(d string, r *payloadlog.Record) bool {
	var custom string
	for d != "" {
		tag := d[0]
		length, n := binary.Uvarint([]byte(d[1:min(len(d), 1+binary.MaxVarintLen64)]))
		if n <= 0 || length > uint64(len(d)-1-n) {
			return false
		}
		text := d[1+n:][:length]
		d = d[1+n+len(text):]

		var err error
		switch tag {
		case tagKeyName:
			r.KeyName = text
		case tagKind:
			r.Kind = text
		case tagVia:
			r.Via = text
		case tagEndpoint:
			r.Endpoint = text
		case tagResultSize:
			r.ResultSize, err = strconv.Atoi(text)
		case tagCalls:
			r.Calls, err = strconv.Atoi(text)
		case tagSource:
			r.Provenance.Source = text
		case tagRetrievedAt:
			r.Provenance.RetrievedAt = text
		case tagLastUpdated:
			r.Provenance.LastUpdated = text
		case tagCompleteness:
			r.Provenance.Completeness = text
		case tagClaims:
			r.Claims = new(payloadlog.Claims)
		case tagCustom:
			custom = text
			fallthrough
		default:
			if r.Claims != nil {
				addClaim(r.Claims, tag, custom, text)
			}
		}
		if err != nil {
			return false
		}
	}
	return true
}

func addClaim(c *payloadlog.Claims, tag byte, custom, text string) {
	switch tag {
	case tagRole:
		c.Roles = append(c.Roles, text)
	case tagScope:
		c.Scopes = append(c.Scopes, text)
	case tagGroup:
		c.Groups = append(c.Groups, text)
	case tagOmitted:
		c.Omitted = append(c.Omitted, text)
	case tagWithheld:
		c.Withheld = append(c.Withheld, text)
	case tagCustom:
		if c.Custom == nil {
			c.Custom = map[string][]string{}
		}
		c.Custom[custom] = []string{}
	case tagValue:
		if values, ok := c.Custom[custom]; ok {
			c.Custom[custom] = append(values, text)
		}
	}
}
