package soap

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (endpoint) EmbedsCredentials() bool { return true }

func (e endpoint) Supplied(auth *mapping.AuthProfile, _ correlation.Policy) (arguments []string) {
	if len(e.Endpoint.SOAP.Headers) == 0 {
		return nil
	}
	if _, layout, err := e.codec.load(e.Endpoint.SOAP); err == nil { // A damaged one fails every call.
		for _, block := range layout.Headers {
			if Routing(block.Name) != "" {
				arguments = append(arguments, block.Member)
			}
		}
	}
	if auth == nil {
		return arguments
	}
	for header := range auth.SOAPHeaders {
		if path := e.pathOf(header); path != nil {
			arguments = append(arguments, path[0])
		}
	}
	return arguments
}

// pathOf returns where in the arguments a header of an auth profile lies. It returns
// nil if the operation does not declare the header, and so is not sent it.
func (e endpoint) pathOf(header string) []string {
	path := strings.Split(header, ".")
	for _, h := range e.Endpoint.SOAP.Headers {
		if h.Name == path[0] {
			return append([]string{h.Argument}, path[1:]...)
		}
	}
	return nil
}

// withSecrets writes the envelope with the header blocks that the auth profile fills.
func (r *request) withSecrets(secrets source.Secrets) (e *envelope, err error) {
	arguments := r.arguments
	for header := range r.route.Auth.SOAPHeaders {
		if path := r.pathOf(header); path != nil {
			if arguments, err = withMember(arguments, path, secrets.Secret(header)); err != nil {
				return nil, err
			}
		}
	}
	e, err = r.codec.write(r.Endpoint.SOAP, arguments)
	if faults, ok := errors.AsType[problem.List](err); ok && slices.ContainsFunc(faults, r.inCredential) {
		return nil, source.Failed("the tool's credential does not fit the service's headers", errors.New(err.Error()), false)
	}
	return e, err
}

// inCredential reports whether a fault is in a header that the auth profile fills,
// so that the caller cannot fix it.
func (r *request) inCredential(fault problem.Problem) bool {
	argument, _, _ := strings.Cut(fault.Path, ".")
	return slices.Contains(r.Supplied(r.route.Auth, r.route.Correlation), argument)
}

// withMember returns a JSON object, which may be nil, with text at the path.
func withMember(object json.RawMessage, path []string, text string) (_ json.RawMessage, err error) {
	if len(path) == 0 {
		return json.Marshal(text)
	}
	members := map[string]json.RawMessage{}
	if object != nil {
		if err := json.Unmarshal(object, &members); err != nil {
			return nil, err
		}
	}
	if members[path[0]], err = withMember(members[path[0]], path[1:], text); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}
