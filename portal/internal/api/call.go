package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A call is one request by an actor.
type call struct {
	gateway *mcpgov.Gateway
	intake  *intake.Intake
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	actor   access.Actor
	// tenant is the one in the path, if there is one.
	tenant string
	// query has been held against the route's parameters.
	query url.Values
	body  []byte
}

func (c *call) admin() *toolset.Admin       { return c.gateway.Admin(c.actor, c.tenant) }
func (c *call) registry() *registry.Admin   { return c.gateway.Registry(c.actor, c.tenant) }
func (c *call) oversight() *oversight.Admin { return c.gateway.Oversight(c.actor, c.tenant) }

// name and id return those parts of the path.
func (c *call) name() string { return c.r.PathValue("name") }
func (c *call) id() string   { return c.r.PathValue("id") }

// tag gives the answer the ETag of a version.
func (c *call) tag(version int64) {
	c.w.Header().Set("ETag", `"`+strconv.FormatInt(version, 10)+`"`)
}

// ifMatch returns the version that a change must find, or zero for any. Versions
// only grow, so of several tags the greatest counts. A tag that we did not issue
// is a version that nothing has.
func (c *call) ifMatch() int64 {
	headers := c.r.Header.Values("If-Match")
	if len(headers) == 0 || c.isAny("If-Match") {
		return 0
	}
	version := int64(-1)
	for tag := range strings.SplitSeq(strings.Join(headers, ","), ",") {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/") // A proxy that compresses weakens a tag.
		if n, err := strconv.ParseInt(strings.Trim(tag, `"`), 10, 64); err == nil && n > 0 {
			version = max(version, n)
		}
	}
	return version
}

// isAny reports whether a conditional header is "*".
func (c *call) isAny(header string) bool { return c.r.Header.Get(header) == "*" }
