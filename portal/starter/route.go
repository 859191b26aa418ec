package starter

import (
	"cmp"
	"encoding/xml"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Route is what a description says of reaching its API.
type Route struct {
	// URL is its first server, or "" if it gives none. It may be only a path.
	URL string
	// Auth has the type of its credential, and what else is said of that. Its Type is ""
	// if none is asked for, or none that an auth profile can present.
	Auth mapping.AuthProfile
	// AuthNote is the description's own text about that credential, such as a word to put before it.
	AuthNote string
}

// RouteOf reads an imported API's description. That is its author's word, so have a person
// look at a URL before any credential is sent there.
func RouteOf(api *mapping.API) Route {
	switch api.Source.Type {
	case mapping.OpenAPI:
		const maxExpanded = 64 << 20 // As in the importer, which has accepted the text.
		if documents, err := (&document.Parser{MaxExpanded: maxExpanded}).Parse(api.Source.Text); err == nil && len(documents) > 0 {
			auth, note := authOf(documents[0].Root)
			return Route{serverOf(documents[0].Root), auth, note}
		}
	case mapping.WSDL:
		return soapRoute(api)
	}
	return Route{}
}

func serverOf(root *jsontree.Node) string {
	if servers := root.Get("servers").Items(); len(servers) > 0 {
		var defaults []string
		for name, variable := range servers[0].Get("variables").Members {
			defaults = append(defaults, "{"+name+"}", variable.Get("default").Scalar())
		}
		return strings.NewReplacer(defaults...).Replace(servers[0].Get("url").Scalar())
	}
	host, path := root.Get("host").Scalar(), root.Get("basePath").Scalar()
	if host == "" {
		return path
	}
	offers := func(scheme string) bool {
		return slices.ContainsFunc(root.Get("schemes").Items(), func(n *jsontree.Node) bool { return n.Scalar() == scheme })
	}
	if offers("http") && !offers("https") {
		return "http://" + host + path
	}
	return "https://" + host + path
}

// authOf takes the scheme that is easiest to set up, among those that the whole API
// requires or, if there are none, among all.
func authOf(root *jsontree.Node) (best mapping.AuthProfile, note string) {
	defined := cmp.Or(root.Get("components").Get("securitySchemes"), root.Get("securityDefinitions"))
	least := math.MaxInt
	add := func(schemes *jsontree.Node) {
		for name := range schemes.Members {
			if p, effort := profileOf(defined.Get(name)); p.Type != "" && effort < least {
				best, least, note = p, effort, defined.Get(name).Get("description").Scalar()
			}
		}
	}
	for _, requirement := range root.Get("security").Items() {
		add(requirement)
	}
	if best.Type == "" {
		add(defined)
	}
	return best, note
}

// The efforts of setting up a credential, from the least.
const (
	secretInHeader = iota
	secretElsewhere
	nameAndSecret
	// usersToken has to be got from a sign-in, and runs out.
	usersToken
)

func profileOf(scheme *jsontree.Node) (_ mapping.AuthProfile, effort int) {
	says := func(key string) string { return strings.ToLower(scheme.Get(key).Scalar()) }
	name, credentials := scheme.Get("name").Scalar(), scheme.Get("flows").Get("clientCredentials")
	if says("flow") == "application" { // That is Swagger's word for it.
		credentials = scheme
	}
	switch kind := says("type"); {
	case kind == "basic", kind == "http" && says("scheme") == "basic":
		return mapping.AuthProfile{Type: mapping.Basic}, nameAndSecret
	case kind == "apikey" && says("in") == "header" && says("name") == "authorization" && strings.Contains(says("description"), "bearer"):
		return mapping.AuthProfile{Type: mapping.Bearer}, secretInHeader // Swagger has no other way to say so.
	case kind == "apikey" && says("in") == "header":
		return mapping.AuthProfile{Type: mapping.APIKey, Header: name}, secretInHeader
	case kind == "apikey" && says("in") == "query":
		return mapping.AuthProfile{Type: mapping.APIKey, Query: name}, secretElsewhere
	case kind == "apikey" && says("in") == "cookie":
		return mapping.AuthProfile{Type: mapping.APIKey, Cookie: name}, secretElsewhere
	case kind == "oauth2" && credentials != nil:
		return mapping.AuthProfile{Type: mapping.OAuth2, TokenURL: credentials.Get("tokenUrl").Scalar()}, nameAndSecret
	case kind == "http" && says("scheme") == "bearer":
		return mapping.AuthProfile{Type: mapping.Bearer}, secretInHeader
	case kind == "oauth2", kind == "openidconnect":
		return mapping.AuthProfile{Type: mapping.Bearer}, usersToken
	}
	return mapping.AuthProfile{}, 0
}

// soapRoute takes the first address for the version of SOAP that the importer has chosen.
func soapRoute(api *mapping.API) (r Route) {
	address := xml.Name{Space: "http://schemas.xmlsoap.org/wsdl/soap/", Local: "address"}
	if len(api.Endpoints) > 0 && api.Endpoints[0].SOAP != nil && api.Endpoints[0].SOAP.Version == "1.2" {
		address.Space = "http://schemas.xmlsoap.org/wsdl/soap12/"
	}
	texts := []string{api.Source.Text}
	for _, name := range slices.Sorted(maps.Keys(api.Source.Files)) {
		texts = append(texts, api.Source.Files[name])
	}
	for _, text := range texts {
		decoder := xml.NewDecoder(strings.NewReader(text))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			element, _ := token.(xml.StartElement)
			if element.Name.Local == "UsernameToken" {
				r.Auth.Type = mapping.WSSecurity
			}
			for _, attribute := range element.Attr {
				if element.Name == address && attribute.Name.Local == "location" {
					r.URL = cmp.Or(r.URL, strings.TrimSpace(attribute.Value))
				}
			}
		}
	}
	return r
}
