package demo

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A crm is the REST API that files/customers.yaml describes.
type crm struct {
	token string
	// public lets anyone read, so that only a refund needs the token.
	public bool
	mu     sync.Mutex
	orders []order
}

// A crmError is the body of a refusal.
type crmError struct {
	Message string `json:"message"`
}

// An operation answers with a status and a JSON body, given the customers that the caller may see.
type operation func(r *http.Request, visible []customer) (int, any)

// PublicCRM returns the sample CRM by itself, with its description at /openapi.yaml.
// Anyone may read, and a refund needs the bearer token.
func PublicCRM(token string) http.Handler {
	mux := newCRM(&crm{token: token, public: true})
	mux.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "files/customers.yaml")
	})
	return mux
}

func newCRM(c *crm) *http.ServeMux {
	c.orders = orders()
	mux := http.NewServeMux()
	mux.Handle("GET /customers", c.serve(searchCustomers))
	mux.Handle("GET /customers/export", c.serve(func(_ *http.Request, visible []customer) (int, any) { return http.StatusOK, visible }))
	mux.Handle("GET /customers/{cust_no}", c.serve(forCustomer(func(_ *http.Request, found customer) (int, any) { return http.StatusOK, found })))
	mux.Handle("GET /customers/{cust_no}/orders", c.serve(forCustomer(c.listOrders)))
	mux.Handle("POST /customers/{cust_no}/refunds", c.serve(forCustomer(c.refund)))
	return mux
}

func (c *crm) serve(op operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		open := c.public && r.Method == http.MethodGet
		if !open && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.token)) != 1 {
			http.Error(w, "the token is wrong", http.StatusUnauthorized)
			return
		}
		status, body := op(r, customersOf(r.URL.Query().Get("div_cd")))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has left.
	}
}

func forCustomer(op func(*http.Request, customer) (int, any)) operation {
	return func(r *http.Request, visible []customer) (int, any) {
		i := slices.IndexFunc(visible, func(c customer) bool { return strconv.Itoa(c.Number) == r.PathValue("cust_no") })
		if i < 0 {
			return http.StatusNotFound, crmError{"There is no such customer."}
		}
		return op(r, visible[i])
	}
}

func searchCustomers(r *http.Request, visible []customer) (int, any) {
	text := strings.ToLower(r.URL.Query().Get("srch_txt"))
	return http.StatusOK, filter(visible, func(c customer) bool { return strings.Contains(strings.ToLower(c.Name), text) })
}

func (c *crm) listOrders(_ *http.Request, of customer) (int, any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return http.StatusOK, filter(c.orders, func(o order) bool { return o.Customer == of.Number })
}

func (c *crm) refund(r *http.Request, to customer) (int, any) {
	var refund struct {
		Order  int     `json:"ord_no"`
		Amount float64 `json:"amt"`
	}
	if err := json.NewDecoder(r.Body).Decode(&refund); err != nil {
		return http.StatusBadRequest, crmError{"The body is not a refund."}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.orders, func(o order) bool { return o.Customer == to.Number && o.Number == refund.Order })
	switch {
	case i < 0:
		return http.StatusNotFound, crmError{"The customer has no such order."}
	case c.orders[i].Refunded+refund.Amount > c.orders[i].Total:
		return http.StatusConflict, crmError{"That is more than is left of the order's total."}
	}
	c.orders[i].Refunded += refund.Amount
	return http.StatusOK, c.orders[i]
}
