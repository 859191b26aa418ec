package web

import (
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A sealStatus is what the template "sealed" says of the ledger.
type sealStatus struct {
	Off bool
	// Last is the latest time that one of the tenants' logs was sealed.
	Last time.Time
	// Damaged are the tenants whose logs are no longer being sealed.
	Damaged []string
}

// sealStatus returns that of the request's tenant, or of all whose records the actor may read.
func (v *visit) sealStatus() (s sealStatus, _ error) {
	if _, err := v.Gateway.AuditKey(); errors.Is(err, ledger.ErrOff) {
		return sealStatus{Off: true}, nil
	}
	tenants, err := v.tenants()
	if err != nil {
		return s, err
	}
	for _, tenant := range tenants {
		switch at, err := v.Gateway.Sealed(v.ctx(), v.actor, tenant); {
		case errors.Is(err, ledger.ErrDamaged):
			s.Damaged = append(s.Damaged, tenant)
		case err != nil && !errors.Is(err, problem.ErrForbidden):
			return s, err
		case at.After(s.Last):
			s.Last = at
		}
	}
	return s, nil
}
