import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.persistence.CascadeType;
import javax.persistence.ElementCollection;
import javax.persistence.Entity;
import javax.persistence.EntityManager;
import javax.persistence.EntityManagerFactory;
import javax.persistence.GeneratedValue;
import javax.persistence.GenerationType;
import javax.persistence.Id;
import javax.persistence.Inheritance;
import javax.persistence.InheritanceType;
import javax.persistence.LockModeType;
import javax.persistence.ManyToMany;
import javax.persistence.ManyToOne;
import javax.persistence.Persistence;
import javax.persistence.Version;
import javax.persistence.criteria.CriteriaBuilder;
import javax.persistence.criteria.CriteriaQuery;
import javax.persistence.criteria.Predicate;
import javax.persistence.criteria.Root;

/** JPA through EclipseLink: schema generation, inheritance, JPQL and criteria. */
final class WithEclipseLink {
    @Entity(name = "Person")
    @Inheritance(strategy = InheritanceType.JOINED)
    public static class Person {
        @Id @GeneratedValue long id;
        String name;
    }

    @Entity(name = "Teacher")
    public static class Teacher extends Person {
        int salary;
    }

    @Entity(name = "Course")
    public static class Course {
        @Id @GeneratedValue(strategy = GenerationType.IDENTITY) long id;
        @Version int version;
        String title;
        @ManyToOne(cascade = CascadeType.PERSIST) Teacher teacher;
        @ManyToMany(cascade = CascadeType.PERSIST) List<Person> pupils = new ArrayList<>();
        @ElementCollection List<String> topics = new ArrayList<>();
    }

    /** Each finds at least one row. */
    private static final List<String> QUERIES = List.of(
            "SELECT p FROM Person p WHERE p.name LIKE '%''%' ORDER BY p.name",
            "SELECT p FROM Person p WHERE TYPE(p) = Teacher OR p.name IS NULL",
            "SELECT c FROM Course c JOIN FETCH c.teacher WHERE c.pupils IS NOT EMPTY AND 'joins' MEMBER OF c.topics",
            "SELECT DISTINCT c.title FROM Course c LEFT JOIN c.pupils p WHERE p.id NOT IN (0, -1) OR SIZE(c.pupils) = 0",
            "SELECT t.name, COUNT(c) FROM Course c JOIN c.teacher t GROUP BY t.name HAVING COUNT(c) >= 1",
            "SELECT t FROM Teacher t WHERE t.salary >= ALL (SELECT o.salary FROM Teacher o)",
            "SELECT p FROM Person p WHERE NOT EXISTS (SELECT c FROM Course c WHERE c.teacher.id = p.id)",
            "SELECT CONCAT(UPPER(SUBSTRING(p.name, 1, 1)), '.'), LOCATE('a', p.name) FROM Person p WHERE LENGTH(TRIM(p.name)) BETWEEN 1 AND 99",
            "SELECT CASE WHEN t.salary > 100 THEN 'senior' ELSE 'junior' END FROM Teacher t WHERE 1 = 1",
            "SELECT t.name FROM Teacher t UNION SELECT c.title FROM Course c");

    private WithEclipseLink() {}

    public static void main(String[] args) {
        EntityManagerFactory factory = Persistence.createEntityManagerFactory("school", Map.of(
                "javax.persistence.jdbc.url", Checks.URL,
                "javax.persistence.jdbc.user", Checks.USER,
                "javax.persistence.jdbc.password", Checks.PASSWORD));
        // Once with bound values, and once with values written into the text.
        for (boolean bind : new boolean[] {true, false}) {
            EntityManager manager = factory.createEntityManager();
            manager.getTransaction().begin();
            create(manager);
            read(manager, bind);
            change(manager);
            manager.getTransaction().commit();
            manager.close();
        }
        factory.close();
    }

    private static void create(EntityManager manager) {
        Course course = new Course();
        course.title = Checks.HOSTILE_TEXT;
        course.teacher = new Teacher();
        course.teacher.name = "Mr O'Shea";
        course.topics.addAll(List.of("joins", "quotes"));
        course.pupils.add(new Person());
        course.pupils.get(0).name = "Niamh";
        manager.persist(course);
        manager.flush();
        manager.clear();
    }

    private static void read(EntityManager manager, boolean bind) {
        for (String query : QUERIES) {
            List<?> rows = manager.createQuery(query).setHint("eclipselink.jdbc.bind-parameters", bind).getResultList();
            Checks.expect(query + " is empty: " + rows.isEmpty(), query + " is empty: false");
        }
        // An empty conjunction is written as 1 = 1, and an empty disjunction as 1 = 0.
        CriteriaBuilder builder = manager.getCriteriaBuilder();
        CriteriaQuery<Course> query = builder.createQuery(Course.class);
        Root<Course> course = query.from(Course.class);
        Predicate titled = builder.equal(course.get("title"), Checks.HOSTILE_TEXT);
        for (Predicate filter : List.of(builder.conjunction(), builder.and(builder.conjunction(), titled), builder.or(builder.disjunction(), titled))) {
            List<Course> found = manager.createQuery(query.where(filter))
                    .setHint("eclipselink.jdbc.bind-parameters", bind)
                    .setMaxResults(10)
                    .getResultList();
            Checks.expect(found.size(), 1);
        }
    }

    private static void change(EntityManager manager) {
        Course course = manager.createQuery("SELECT c FROM Course c", Course.class).getSingleResult();
        manager.lock(course, LockModeType.PESSIMISTIC_WRITE);
        course.title = "Databases";
        course.topics.remove("quotes");
        manager.createQuery("UPDATE Teacher t SET t.salary = t.salary + 10 WHERE t.name <> 'nobody'").executeUpdate();
        Checks.expect(manager.createQuery("DELETE FROM Course c WHERE c.teacher.salary > 0").executeUpdate(), 1);
    }
}
