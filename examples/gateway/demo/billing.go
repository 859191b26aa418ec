package demo

import (
	"crypto/subtle"
	"encoding/xml"
	"net/http"
	"slices"
)

type billingRequest struct {
	Body struct {
		Operation struct {
			XMLName  xml.Name
			Division string `xml:"DivCd"`
			Customer int    `xml:"CustNo"`
		} `xml:",any"`
	}
}

type billingAnswer struct {
	XMLName  xml.Name  `xml:"soap:Envelope"`
	SOAP     string    `xml:"xmlns:soap,attr"`
	Invoices *invoiced `xml:"soap:Body>ListInvoicesResponse"`
	Balance  *balance  `xml:"soap:Body>GetBalanceResponse"`
	Fault    *fault    `xml:"soap:Body>soap:Fault"`
}

type invoiced struct {
	Namespace string    `xml:"xmlns,attr"`
	Invoices  []invoice `xml:"Inv"`
}

type balance struct {
	Namespace string  `xml:"xmlns,attr"`
	Owed      float64 `xml:"BalAmt"`
	Currency  string  `xml:"CcyCd"`
}

type fault struct {
	Code   string `xml:"faultcode"`
	Reason string `xml:"faultstring"`
}

// newBilling returns the SOAP service that files/billing.wsdl describes.
func newBilling(password string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, presented, _ := r.BasicAuth(); user != billingUser || subtle.ConstantTimeCompare([]byte(presented), []byte(password)) != 1 {
			http.Error(w, "the password is wrong", http.StatusUnauthorized)
			return
		}
		answer := bill(r)
		answer.SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
		w.Header().Set("Content-Type", "text/xml; charset=utf-8")
		if answer.Fault != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_ = xml.NewEncoder(w).Encode(answer) // It fails only if the caller has left.
	}
}

func bill(r *http.Request) billingAnswer {
	const namespace = "urn:example:billing"
	var request billingRequest
	if err := xml.NewDecoder(r.Body).Decode(&request); err != nil {
		return billingAnswer{Fault: &fault{"soap:Client", "The request is not a SOAP envelope."}}
	}
	call := request.Body.Operation
	if !slices.ContainsFunc(customersOf(call.Division), func(c customer) bool { return c.Number == call.Customer }) {
		return billingAnswer{Fault: &fault{"soap:Client", "There is no such account."}}
	}
	billed := filter(invoices(), func(i invoice) bool { return i.Customer == call.Customer })
	switch call.XMLName.Local {
	case "ListInvoices":
		return billingAnswer{Invoices: &invoiced{namespace, billed}}
	case "GetBalance":
		var owed float64
		for _, i := range billed {
			if !i.Paid {
				owed += i.Amount
			}
		}
		return billingAnswer{Balance: &balance{namespace, owed, "EUR"}}
	}
	return billingAnswer{Fault: &fault{"soap:Client", "There is no such operation."}}
}
