import java.util.Arrays;

final class Orders extends Program {
  static final int CUSTOMERS = Integer.getInteger("customers"), ITEMS = Integer.getInteger("items");
  static final int PENDING = Integer.getInteger("pending");
  static final int DISTRICTS = 10, ORDERS_IN_STOCK_QUERY = 5;

  static final class Item {
    int price, stock;
  }

  static final class Customer {
    long balance;
    Order latest;
    byte[] remark;
  }

  record Line(Item item, int amount, byte[] label) {}

  static final class Order {
    int customer;
    Line[] lines;
    Order next;
  }

  static final class District {
    Order first, last;
    int waiting;
  }

  final Speller labels = new Speller("from stock, item ");
  final Speller amounts = new Speller("cents due: ");
  final Speller remarks = new Speller("paid by transfer, with thanks, in cents: ");
  final District[] districts = new District[DISTRICTS];
  final Customer[] customers = new Customer[CUSTOMERS];
  final Item[] items = new Item[ITEMS];

  Orders(int thread) {
    super(thread);
    Arrays.setAll(districts, index -> new District());
    Arrays.setAll(customers, index -> new Customer());
    Arrays.setAll(items, index -> new Item());
    for (Item item : items) item.price = 100 + below(9900);
    for (int customer = 0; customer < CUSTOMERS; customer++) {
      place(customer);
      deliver(districts[customer % DISTRICTS]);
    }
  }

  @Override
  long step() {
    int percentile = below(100), customer = skewedBelow(CUSTOMERS);
    if (percentile < 45) return print(place(customer));
    if (percentile < 88) return pay(customers[customer]);
    if (percentile < 92) return print(customers[customer].latest);
    if (percentile < 96) return deliver(districts[customer % DISTRICTS]);
    return countLowStock(districts[customer % DISTRICTS]);
  }

  Order place(int customer) {
    Line[] lines = new Line[5 + below(11)];
    for (int i = 0; i < lines.length; i++) lines[i] = newLine();
    Order order = new Order();
    order.customer = customer;
    order.lines = lines;
    District district = districts[customer % DISTRICTS];
    if (district.waiting++ > 0) district.last.next = order;
    else district.first = order;
    district.last = order;
    return order;
  }

  Line newLine() {
    int index = skewedBelow(ITEMS), quantity = 1 + below(10);
    byte[] label = labels.copyOf(index);
    Item item = items[index];
    item.stock += (item.stock < quantity + 10 ? 91 : 0) - quantity;
    return new Line(item, quantity * item.price, label);
  }

  long print(Order order) {
    if (order == null) return 0;
    Line[] lines = order.lines;
    byte[][] screen = new byte[lines.length][];
    long read = 0;
    for (int i = 0; i < lines.length; i++) {
      read += lines[i].label.length;
      screen[i] = amounts.copyOf(lines[i].amount);
    }
    for (byte[] row : screen) read += hashText(row, row.length);
    return read;
  }

  long pay(Customer customer) {
    int amount = 100 + below(500_000);
    customer.remark = remarks.copyOf(amount);
    return customer.balance -= amount;
  }

  long deliver(District district) {
    long charged = 0;
    for (; district.waiting > PENDING; district.waiting--) {
      Order order = district.first;
      district.first = order.next;
      order.next = null;
      long total = 0;
      for (Line line : order.lines) total += line.amount;
      Customer customer = customers[order.customer];
      customer.balance += total;
      customer.latest = order;
      charged += total;
    }
    return charged;
  }

  static long countLowStock(District district) {
    long low = 0;
    Order order = district.first;
    for (int seen = 0; order != null && seen < ORDERS_IN_STOCK_QUERY; seen++, order = order.next) {
      for (Line line : order.lines) low += line.item.stock < 20 ? 1 : 0;
    }
    return low;
  }
}
