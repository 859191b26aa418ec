package mcp

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The limits of a session's cookies. Further ones, and larger ones, are dropped.
const (
	maxCookies     = 16
	maxCookieBytes = 4096
)

// cookies are those that a server, or a balancer before it, has set in one session. All of
// its requests go to one URL, so domains and paths make no difference.
type cookies struct {
	mu sync.Mutex
	// pairs holds each as a request carries it, by name.
	pairs map[string]string
	// changed reports that other replicas have yet to be told.
	changed bool
}

func (c *cookies) addTo(req *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(c.pairs)) {
		pairs = append(pairs, c.pairs[name])
	}
	if len(pairs) > 0 {
		req.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
}

func (c *cookies) take(resp *http.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, set := range resp.Cookies() {
		old, had := c.pairs[set.Name]
		pair := (&http.Cookie{Name: set.Name, Value: set.Value, Quoted: set.Quoted}).String()
		switch {
		case set.MaxAge < 0, set.MaxAge == 0 && !set.Expires.IsZero() && set.Expires.Before(time.Now()):
			delete(c.pairs, set.Name)
			c.changed = c.changed || had
		case pair != old && len(pair) <= maxCookieBytes && (had || len(c.pairs) < maxCookies):
			if c.pairs == nil {
				c.pairs = map[string]string{}
			}
			c.pairs[set.Name], c.changed = pair, true
		}
	}
}

// export returns the cookies, and whether they have changed since it last did.
func (c *cookies) export() (pairs map[string]string, changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed, c.changed = c.changed, false
	return maps.Clone(c.pairs), changed
}

// adopt takes another replica's cookies, unless this one has newer ones.
func (c *cookies) adopt(pairs map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.changed {
		c.pairs = pairs
	}
}
