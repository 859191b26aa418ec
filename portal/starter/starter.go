// Package starter suggests what to publish an API with, for someone who has only
// its description: a name, a URL, a credential and a toolset.
//
// The Portal's guided first run starts from these suggestions, and so can a command
// of your own. Nothing here saves anything.
package starter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// MaxName is the longest name of a toolset that leaves room for any endpoint's in a tool's name.
const MaxName = 15

// A list of more tools or bytes than these is left to search. Many clients take 128 tools
// from all of their servers together, and a list is part of every prompt.
const maxListed, maxListedBytes = 100, 160 << 10

// TypeOf tells the format of an API description. Text in no known format counts as OpenAPI, whose
// importer then says what is wrong with it.
func TypeOf(description []byte) mapping.SourceType {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), description) // An importer reports what cannot be decoded.
	var top struct{ Paths, Tools, Result json.RawMessage }
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")):
		return mapping.WSDL
	case json.Unmarshal(text, &top) == nil && top.Paths == nil && (top.Tools != nil || top.Result != nil):
		return mapping.MCP
	}
	return mapping.OpenAPI
}

var (
	// unwanted are accents, and the last word of a WSDL's "BillingService".
	unwanted  = regexp.MustCompile(`\pM|Service\b`)
	word      = regexp.MustCompile(`[A-Za-z0-9]+`)
	firstHump = regexp.MustCompile(`^[A-Za-z][a-z]{2,}`)
	filler    = regexp.MustCompile(`^(the|api|apis|rest|http|soap|web|swagger|openapi|v?[0-9]+)$`)
)

// Name makes a name of at most [MaxName] characters from the first of the titles that
// has a word for one: "Swagger Petstore - OpenAPI 3.0" gives "petstore". Failing that, it is "api".
func Name(titles ...string) string {
	for _, title := range titles {
		var name string
		for _, w := range word.FindAllString(unwanted.ReplaceAllString(norm.NFD.String(title), ""), -1) {
			if len(w) > MaxName {
				w = cmp.Or(firstHump.FindString(w), w)
			}
			if w = strings.ToLower(w); filler.MatchString(w) {
				continue
			}
			if name != "" && len(name)+len(w) >= MaxName {
				break
			}
			name = strings.TrimPrefix(name+"-"+w, "-")
		}
		if name != "" {
			return name[:min(len(name), MaxName)]
		}
	}
	return "api"
}

// An Endpoint is one endpoint of a stored mapping, as clients would get it. [Endpoints] returns them.
type Endpoint struct {
	mapping.Listing
	// ReadOnly reports that the description, or a rule of the mapping, says that it changes nothing.
	ReadOnly bool

	described *mapping.Endpoint
	rules     mapping.Rules
	library   *publish.Library
}

// Input returns the JSON Schema of the arguments under the mapping's rules, or nil if those do not fit.
func (e Endpoint) Input() json.RawMessage {
	s, err := e.library.Shape(e.described, e.rules, nil, correlation.Policy{})
	if err != nil {
		return nil
	}
	return s.Input()
}

// Endpoints returns the endpoints of a stored mapping, in the order of its description.
func Endpoints(ctx context.Context, admin *toolset.Admin, mappingName string) ([]Endpoint, error) {
	return txn.Read(ctx, txn.Of(admin), access.Viewer, func(tx *txn.Tx) (endpoints []Endpoint, _ error) {
		a := txn.Within(admin, tx)
		m, err := a.Mappings().Get(ctx, mappingName)
		if err != nil {
			return nil, err
		}
		api, err := a.API(ctx, mappingName)
		if err != nil {
			return nil, err
		}
		library := publish.NewLibrary(tx.Sources, api)
		for _, l := range m.Published {
			if e, rules := library.Endpoint(l.Key), m.Endpoints[l.Key]; e != nil {
				endpoints = append(endpoints, Endpoint{l, library.Hints(e, rules).ReadOnly, e, rules, library})
			}
		}
		return endpoints, nil
	})
}

// Toolset drafts a toolset that has one binding, b, with the given endpoints, and is named after b's
// mapping. It has [toolset.SuggestedResultLimit] if the store can hold results, and the mode
// [discovery.Search] if its list of tools would be long.
func Toolset(admin *toolset.Admin, b toolset.Binding, included []Endpoint) toolset.Toolset {
	t, tools, size := toolset.Toolset{Name: b.Mapping}, 0, 0
	if _, holds := txn.Of(admin).Store.(store.State); holds {
		t.ResultLimit = toolset.SuggestedResultLimit
	}
	b.Include = nil
	for _, e := range included {
		if b.Include = append(b.Include, e.Key); e.Kind == "" && size <= maxListedBytes {
			tools, size = tools+1, size+len(e.described.Description)+len(e.Input())
		}
	}
	if t.Mappings = []toolset.Binding{b}; tools > maxListed || size > maxListedBytes {
		t.Discovery = discovery.Search
	}
	return t
}
