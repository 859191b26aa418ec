package downstream

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (r *Route) newSOAPRequest(ctx context.Context, target *url.URL, arguments json.RawMessage, c Credential) (_ *http.Request, err error) {
	var security []byte
	if c.profile != nil && c.profile.Type == mapping.WSSecurity {
		security = soap.SecurityHeader(c.profile.Username, c.secret, c.profile.Digest)
	}
	for path, value := range c.soapHeaders {
		if argument, below, declared := publish.SOAPHeader(r.Endpoint, path); declared {
			if arguments, err = withMember(arguments, append([]string{argument}, below...), value); err != nil {
				return nil, err
			}
		}
	}
	req, err := r.Codec.NewRequest(ctx, target, r.Endpoint.SOAP, arguments, security)
	if faults, ok := errors.AsType[problem.List](err); ok && slices.ContainsFunc(faults, r.inCredential) {
		return nil, &Error{Message: "the tool's credential does not fit the service's headers", Cause: errors.New(err.Error())}
	}
	return req, err
}

// inCredential reports whether a fault is in a header that the auth profile fills,
// so that the caller cannot mend it.
func (r *Route) inCredential(fault problem.Problem) bool {
	argument, _, _ := strings.Cut(fault.Path, ".")
	return slices.Contains(r.Supplied(), argument)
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
