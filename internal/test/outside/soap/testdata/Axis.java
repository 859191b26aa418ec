// Serves a library as rpc/encoded with Apache Axis, which writes the WSDL and answers with
// multiRef elements. It prints its URL, and ends with its input.

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.HashMap;
import org.apache.axis.configuration.XMLStringProvider;
import org.apache.axis.transport.http.SimpleAxisServer;

public class Axis {
    public static void main(String[] args) throws Exception {
        Thread.currentThread().setContextClassLoader(Axis.class.getClassLoader()); // It compiled this file.
        var server = new SimpleAxisServer();
        server.setMyConfig(new XMLStringProvider("""
            <deployment xmlns="http://xml.apache.org/axis/wsdd/" xmlns:java="http://xml.apache.org/axis/wsdd/providers/java" xmlns:l="urn:library">
              <transport name="SimpleHTTP"><requestFlow><handler type="java:org.apache.axis.handlers.http.URLMapper"/></requestFlow></transport>
              <service name="library" provider="java:RPC">
                <parameter name="className" value="Library"/>
                <parameter name="allowedMethods" value="*"/>
                <parameter name="wsdlTargetNamespace" value="urn:library"/>
                <beanMapping qname="l:Author" languageSpecificType="java:Author"/>
                <beanMapping qname="l:Book" languageSpecificType="java:Book"/>
                <beanMapping qname="l:Overdue" languageSpecificType="java:Overdue"/>
              </service>
            </deployment>"""));
        var socket = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        server.setServerSocket(socket);
        server.start(true);
        System.out.printf("\"http://127.0.0.1:%d/axis/services/library\"%n", socket.getLocalPort());
        System.in.readAllBytes();
        System.exit(0);
    }
}

public class Author {
    public String name, email;
}

public class Book {
    public String title;
    public int pages;
    public Author author;
    public String[] tags;
}

public class Overdue extends Exception {
    public int days = 12;

    public int getDays() { return days; }
}

public class Library {
    public Book[] byOneAuthor(Author author, Book[] books) {
        for (Book book : books) book.author = author;
        return books;
    }

    public long[][] doubled(long[][] rows) {
        for (long[] row : rows) for (int i = 0; i < row.length; i++) row[i] *= 2;
        return rows;
    }

    // Tells what Axis took each value for.
    public HashMap<String, Object> classes(HashMap<String, Object> values) {
        var classes = new HashMap<String, Object>();
        for (var key : values.keySet()) classes.put(key, new Object[] {values.get(key).getClass().getSimpleName(), values.get(key)});
        return classes;
    }

    public void lend(int card) throws Overdue { throw new Overdue(); }
}
