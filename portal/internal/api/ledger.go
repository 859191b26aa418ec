package api

import (
	"io"
	"net/http"

	"github.com/mcpgov/mcpgov/registry/access"
)

// auditKey is as "gateway audit verify" takes it.
type auditKey struct {
	Key string `json:"key"`
}

// ledgerRoutes take the audit log out, and give the key that verifies it.
func ledgerRoutes() []route {
	return []route{{
		method: http.MethodGet, path: inTenant + "/audit/export", id: "exportAuditLog",
		summary: "Stream the records that match every filter and, with no filter, the change history and the proof of both",
		query:   auditFilters(),
		handler: answering(func(c *call) (ndjson, error) {
			return func(w io.Writer) error { return c.gateway.ExportAudit(c.ctx, c.actor, auditQuery(c), w) }, nil
		}),
	}, {
		method: http.MethodGet, path: "/audit-key", id: "getAuditKey",
		summary: "Read the public key that verifies exports of the audit log",
		handler: answering(func(c *call) (auditKey, error) {
			if err := c.actor.Require(access.Viewer, c.actor.Tenant); err != nil {
				return auditKey{}, err
			}
			key, err := c.gateway.AuditKey()
			return auditKey{key}, err
		}),
	}}
}
